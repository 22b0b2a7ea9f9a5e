#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {
namespace {

/// A narrower table holds coordinates or the like, and a scale for each row would save little.
constexpr size_t kNarrowestTable = 16;

bool is_plain_gemm(const Node& node) {
  const Attributes& attributes = node.attributes;
  return is(&node, "Gemm") && !attributes.flag("transA") && attributes.real("alpha", 1) == 1 &&
         attributes.real("beta", 1) == 1;
}

}  // namespace

bool is_float_constant(const Value* value) {
  return value && value->info.constant && value->info.type == ElementType::float32 &&
         value->info.constant.size() > 0;
}

std::span<const float> floats_of(const Value* value) {
  return {value->info.constant.as<float>(), value->info.constant.size()};
}

std::optional<WeightedLayer> WeightedLayer::of(const Node& node) {
  WeightedLayer layer{&node};
  if (is(&node, "Conv")) {
    layer.kind = Kind::convolution;
  } else if (is(&node, "Gather") && node.attributes.integer("axis", 0) == 0) {
    layer.kind = Kind::table;
  } else if (is(&node, "MatMul") || is_plain_gemm(node)) {
    layer.is_transposed = is(&node, "MatMul") || !node.attributes.flag("transB");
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

std::vector<float> WeightedLayer::weight_rows() const {
  const std::span<const float> stored = floats_of(weights());
  if (!is_transposed) return {stored.begin(), stored.end()};
  std::vector<float> matrix(stored.size());
  transpose(weights()->info.constant.view(), {1, 0}, reinterpret_cast<std::byte*>(matrix.data()));
  return matrix;
}

std::vector<float> WeightedLayer::bias_values() const {
  if (!bias()) return std::vector<float>(rows);
  return {floats_of(bias()).begin(), floats_of(bias()).end()};
}

}  // namespace twinfer::engine::quant
