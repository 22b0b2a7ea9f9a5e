#include "engine/quantize/model/weighted_layer.h"

#include "engine/quantize/model/stored_weights.h"

namespace twinfer::engine::quant {
namespace {

/// A narrower table holds coordinates or the like, and a scale for each row would save little.
constexpr size_t kNarrowestTable = 16;

bool is_plain_gemm(const Node& node) {
  const Attributes& attributes = node.attributes;
  return is(&node, "Gemm") && !attributes.flag("transA") && attributes.real("alpha", 1) == 1 &&
         attributes.real("beta", 1) == 1;
}

WeightedLayer held_by(const Node& holder) {
  WeightedLayer layer{&holder, WeightedLayer::Kind::stored};
  layer.row_axes = static_cast<uint32_t>(holder.attributes.integer(kHolderRowAxes));
  layer.rows = element_count(layer.scales_shape());
  layer.depth = floats_of(layer.weights()).size() / layer.rows;
  return layer;
}

}  // namespace

bool is_one_of(const Node* node, std::initializer_list<const char*> operators) {
  return std::ranges::any_of(operators, [&](const char* op) { return is(node, op); });
}

bool is_float_constant(const Value* value) {
  return value && value->info.constant && value->info.type == ElementType::float32 &&
         value->info.constant.size() > 0;
}

std::span<const float> floats_of(const Value* value) {
  return {value->info.constant.as<float>(), value->info.constant.size()};
}

std::optional<WeightedLayer> WeightedLayer::of(const Node& node) {
  if (node.attributes.has(kHolderRowAxes)) return held_by(node);
  WeightedLayer layer{&node};
  if (is(&node, "Conv")) {
    layer.kind = Kind::convolution;
  } else if (is(&node, "Gather") && node.attributes.integer("axis", 0) == 0) {
    layer.kind = Kind::table;
  } else if (is(&node, "MatMul") || is_plain_gemm(node)) {
    layer.is_transposed = is(&node, "MatMul") || !node.attributes.flag("transB");
    layer.row_axes = layer.is_transposed ? 0b10 : 1;
  } else {
    return std::nullopt;
  }
  if (!is_float_constant(layer.weights()) || layer.input()->is_constant()) return std::nullopt;

  // No rule has checked a node in a branch that is never taken.
  const Tensor& weights = layer.weights()->info.constant;
  const Shape& shape = weights.shape();
  if (layer.kind == Kind::convolution ? shape.size() < 3 : shape.size() != 2) return std::nullopt;
  layer.rows = static_cast<size_t>(shape[layer.is_transposed ? 1 : 0]);
  layer.depth = weights.size() / layer.rows;
  if (layer.kind == Kind::convolution) {
    const int64_t groups = node.attributes.integer("group", 1);
    if (groups < 1 || shape[0] % groups != 0) return std::nullopt;
    layer.groups = static_cast<size_t>(groups);
    layer.taps = layer.depth / static_cast<size_t>(shape[1]);
  }
  if (layer.kind == Kind::table && layer.depth < kNarrowestTable) return std::nullopt;
  const Value* bias = layer.bias();
  if (bias && (!is_float_constant(bias) ||
               bias->info.constant.shape() != Shape{static_cast<int64_t>(layer.rows)}))
    return std::nullopt;
  return layer;
}

std::string_view WeightedLayer::op() const {
  return node->attributes.text(kHolderReader, node->op->name);
}

Permutation WeightedLayer::row_order() const {
  Permutation order = identity_permutation(weights()->info.constant.shape().size());
  std::ranges::stable_partition(order, [&](int64_t axis) { return (row_axes >> axis & 1) != 0; });
  return order;
}

Shape WeightedLayer::scales_shape() const {
  Shape shape = weights()->info.constant.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if ((row_axes >> axis & 1) == 0) shape[axis] = 1;
  }
  return shape;
}

std::vector<float> WeightedLayer::weight_rows() const {
  std::vector<float> matrix(size());
  transpose(weights()->info.constant.view(), row_order(),
            reinterpret_cast<std::byte*>(matrix.data()));
  return matrix;
}

std::vector<float> WeightedLayer::bias_values() const {
  if (!bias()) return std::vector<float>(rows);
  return {floats_of(bias()).begin(), floats_of(bias()).end()};
}

}  // namespace twinfer::engine::quant
