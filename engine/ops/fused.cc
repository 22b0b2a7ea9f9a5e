#include "engine/ops/fused.h"

#include <limits>
#include "engine/core/conversion.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/expansion.h"
#include "engine/ops/linalg/matmul.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/ops/rules.h"
#include "engine/ops/tensor/transpose.h"

namespace twinfer::engine {
namespace {

Dims channels_last(const Dims& shape) { return permuted(shape, to_channels_last(shape.size())); }

Dims channels_first(const Dims& shape) {
  return permuted(shape, inverse(to_channels_last(shape.size())));
}

void set_affine_shape(const Inference& node, const Dims& product) {
  const bool has_residual = node.has(affine::kResidual);
  node.set_shape(has_residual ? broadcast(product, node.shape(affine::kResidual)) : product);
}

void conv_rule(const Inference& node) {
  const Dims input = channels_first(node.shape(affine::kInput));
  set_affine_shape(node,
                   channels_last(conv_shape(node.attributes, input, node.shape(affine::kWeights))));
}

void separable_rule(const Inference& node) {
  const auto through = [&](const separable::Pointwise& pointwise, const Dims& shape) {
    return node.has(pointwise.first_input)
               ? conv_shape({}, shape, node.shape(pointwise.first_input))
               : shape;
  };
  const Dims expanded = through(separable::kExpansion, channels_first(node.shape(affine::kInput)));
  const Dims filtered = conv_shape(node.attributes, expanded, node.shape(affine::kWeights));
  node.set_shape(channels_last(through(separable::kProjection, filtered)));
}

void conv_transpose_rule(const Inference& node) {
  const Dims input = channels_first(node.shape(affine::kInput));
  const int64_t groups = node.attributes.integer("group", 1);
  Dims weights = node.shape(affine::kWeights);
  const Dim group_filters = floor_div(weights[0], groups);
  weights[0] = weights[1] * groups;
  weights[1] = group_filters;
  set_affine_shape(node, channels_last(conv_transpose_shape(node.attributes, input, weights)));
}

void matmul_rule(const Inference& node) {
  Dims weights = node.shape(affine::kWeights);
  if (node.attributes.flag("transB")) weights = {weights[1], weights[0]};
  set_affine_shape(node, matmul_shape(node.shape(affine::kInput), weights));
}

void pool_rule(const Inference& node) {
  Dims shape = node.shape(0);
  if (!node.attributes.flag("global")) {
    return node.set_shape(channels_last(pool_shape(node.attributes, channels_first(shape))));
  }
  for (size_t axis = 1; axis + 1 < shape.size(); ++axis) {
    if (shape[axis].is(0) && !node.attributes.flag("may_be_empty"))
      reject({"cannot pool an empty image"});
    shape[axis] = 1;
  }
  node.set_shape(shape);
}

void map_type(const Inference& node) {
  node.outputs[0].type = element_type_numbered(node.attributes.integer("to"));
}

void statistics_rule(const Inference& node) {
  Dims shape = node.shape(0);
  unify(shape.back(), node.shape(1)[0], "the numbers of channels and of parameters");
  std::fill(shape.begin() + 1, shape.end() - 1, 1);
  node.set_shape(shape);
  node.set_shape(shape, 1);
}

/// The shape rule of an ONNX operator, for its first input and its output with channels last.
void channels_last_rule(const Inference& node, std::string_view op) {
  TensorInfo image = kind_of(*node.inputs[0]);
  image.shape = channels_first(node.shape(0));
  std::vector<const TensorInfo*> inputs(node.inputs.begin(), node.inputs.end());
  inputs[0] = &image;
  operator_named(op).shape_rule({node.node, node.attributes, inputs, node.outputs});
  node.set_shape(channels_last(*node.outputs[0].shape));
}

void grid_sample_rule(const Inference& node) { channels_last_rule(node, "GridSample"); }
void roi_align_rule(const Inference& node) { channels_last_rule(node, "RoiAlign"); }

void stored_type(const Inference& node) {
  node.outputs[0].type = stored_quantization(node.attributes, quantized::kOutput).type;
}

void table_type(const Inference& node) { node.outputs[0].type = node.type(1); }

void row_rule(const Inference& node) {
  Dims shape = node.shape(0);
  shape.back() = 1;
  node.set_shape(shape);
}

void require_key_bounds(const Inference& node, size_t first) {
  for (const size_t input : {first, first + 1}) {
    if (!node.has(input) || node.type(input) != ElementType::int64)
      reject({"input ", input, " must be int64"});
  }
}

void require_one_for_each_row(const Inference& node, size_t first, Dims scores) {
  if (scores.empty()) reject({"the scores must have an axis of keys"});
  scores.back() = 1;
  for (const size_t input : {first, first + 1})
    require_broadcast_to(node.shape(input), scores, "a bound of the keys");
}

void mask_keys_type(const Inference& node) {
  require_key_bounds(node, 1);
  first_floating(node);
}

void mask_keys_shape(const Inference& node) {
  require_one_for_each_row(node, 1, node.shape(0));
  same_shape(node);
}

void mask_keys(const Invocation& call) {
  const TensorView& scores = call.output();
  convert(call.inputs[0], scores);
  const int64_t keys = scores.shape.back();
  Shape rows = scores.shape;
  rows.back() = 1;
  const StridedWalk walk(rows, {broadcast_strides(call.inputs[1].shape, rows.size()),
                                broadcast_strides(call.inputs[2].shape, rows.size())});
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  size_t index = 0;
  walk.for_each_element([&](const StridedWalk::Offsets& at) {
    const int64_t first = call.inputs[1].as<int64_t>()[at[0]];
    const int64_t end = call.inputs[2].as<int64_t>()[at[1]];
    for (int64_t key = 0; key < keys; ++key, ++index) {
      if (key < first || key >= end) write_elements(&kHidden, 1, scores, index);
    }
  });
}

void attention_type(const Inference& node) {
  const size_t floats = std::min<size_t>(node.inputs.size(), attention::kFirstKey);
  all_alike({node.node, node.attributes, node.inputs.first(floats), node.outputs});
  if (node.has(attention::kFirstKey) || node.has(attention::kEndKey))
    require_key_bounds(node, attention::kFirstKey);
  if (node.type(0) != ElementType::float32) reject({"it takes float32, not ", node.type(0)});
}

Permutation order_of(const Attributes& attributes, const char* name, size_t rank) {
  return permutation_of(Attributes().set_integers("perm", attributes.integers(name)), rank);
}

/// A prepared file holds this operator, so nothing is taken on trust.
void attention_rule(const Inference& node) {
  const size_t rank = node.attributes.integers(attention::kOutputOrder).size();
  for (size_t input = 0; input <= attention::kMask && node.has(input); ++input) {
    const bool is_mask = input == attention::kMask;
    const char* name = is_mask ? attention::kOutputOrder : attention::kOrders[input];
    const bool fits = is_mask ? node.shape(input).size() <= rank : node.shape(input).size() == rank;
    if (!fits || order_of(node.attributes, name, rank) != Shape(node.attributes.integers(name))) {
      reject({"input ", input, " does not fit its order of axes"});
    }
  }
  for (const char* name : {attention::kOrders[attention::kQuery], attention::kOutputOrder}) {
    const Permutation order = order_of(node.attributes, name, rank);
    if (rank < 2 || order != Shape(node.attributes.integers(name)) ||
        order.back() + 1 != std::ssize(order)) {
      reject({name, " must leave the last of two or more axes last"});
    }
  }

  const auto matrices = [&](size_t input) {
    return permuted(node.shape(input), node.attributes.integers(attention::kOrders[input]));
  };
  Dims scores = matmul_shape(matrices(attention::kQuery), matrices(attention::kKey));
  if (node.has(attention::kMask)) scores = broadcast(scores, node.shape(attention::kMask));
  if (node.has(attention::kFirstKey)) require_one_for_each_row(node, attention::kFirstKey, scores);
  Dims result = matmul_shape(scores, matrices(attention::kValue));
  node.set_shape(permuted(result, node.attributes.integers(attention::kOutputOrder)));
  result.back() = scores.back();
  node.set_shape(result, 1);
}

bool expand_attention(Expansion& graph, const Node& node) {
  const auto ordered = [&](Value* value, const char* name) {
    return graph.emit("Transpose", {value},
                      Attributes().set_integers("perm", node.attributes.integers(name)));
  };
  const auto matrices = [&](size_t input) {
    return ordered(node.inputs[input], attention::kOrders[input]);
  };
  Value* scores = graph.emit("MatMul", {matrices(attention::kQuery), matrices(attention::kKey)});
  scores = graph.emit("Mul", {scores, graph.scalar(node.attributes.real("scale", 1))});
  if (const float softcap = node.attributes.real("softcap", 0); softcap > 0) {
    Value* cap = graph.scalar(softcap);
    scores = graph.emit("Mul", {graph.emit("Tanh", {graph.emit("Div", {scores, cap})}), cap});
  }
  if (Value* mask = node.input(attention::kMask)) scores = graph.emit("Add", {scores, mask});
  if (Value* first = node.input(attention::kFirstKey))
    scores = graph.emit(kMaskKeys, {scores, first, node.inputs[attention::kEndKey]});
  Value* weights = graph.emit("Softmax", {scores});
  if (node.attributes.flag("zeroes_nans"))
    weights = graph.emit("Where", {graph.emit("IsNaN", {weights}), graph.scalar(0), weights});
  Value* result = graph.emit("MatMul", {weights, matrices(attention::kValue)});
  return graph.replace_outputs(node, {ordered(result, attention::kOutputOrder), weights});
}

constexpr auto kOperators = std::to_array<Operator>({
    {affine::kConv, 2, affine::kInputCount, like_first, conv_rule, nullptr},
    {affine::kConvTranspose, 2, affine::kInputCount, like_first, conv_transpose_rule, nullptr},
    {affine::kComputedConv, 2, 2, like_first, conv_rule, nullptr},
    {affine::kComputedConvTranspose, 2, 2, like_first, conv_transpose_rule, nullptr},
    {affine::kMatMul, 2, affine::kInputCount, like_first, matmul_rule, nullptr},
    {affine::kIntegerConv, 2, affine::kIntegerInputCount, stored_type, conv_rule, nullptr},
    {affine::kIntegerMatMul, 2, affine::kIntegerInputCount, stored_type, matmul_rule, nullptr},
    {separable::kName, 2, separable::kInputCount, like_first, separable_rule, nullptr},
    {kMap, 1, Operator::kVariadic, map_type, broadcast_shape, nullptr},
    {kChannelStatistics, 2, 2, like_first, statistics_rule, nullptr, 0, 0, 2},
    {kChannelsLastGridSample, 2, 2, like_first, grid_sample_rule, nullptr},
    {kChannelsLastRoiAlign, 3, 3, like_first, roi_align_rule, nullptr},
    {kRmsNorm, 2, 2, like_first, same_shape, nullptr},
    {kChannelsLastPool, 1, 1, like_first, pool_rule, nullptr},
    {quantized::kLookup, 2, 2, table_type, same_shape, nullptr},
    {quantized::kAdd, 2, 2, stored_type, broadcast_shape, nullptr},
    {quantized::kMultiply, 2, 2, stored_type, broadcast_shape, nullptr},
    {quantized::kChannelAffine, 1, 3, stored_type, same_shape, nullptr},
    {quantized::kAveragePool, 1, 1, stored_type, pool_rule, nullptr},
    {quantized::kRowMagnitude, 1, 1, like_first, row_rule, nullptr},
    {quantized::kQuantizeRows, 2, 2, stored_type, same_shape, nullptr},
    {kMaskKeys, 3, 3, mask_keys_type, mask_keys_shape, mask_keys},
    {attention::kName,
     3,
     attention::kInputCount,
     attention_type,
     attention_rule,
     nullptr,
     0,
     0,
     2,
     {},
     nullptr,
     expand_attention},
});

}  // namespace

Node separable::node_of(const Node& node, const Pointwise& pointwise) {
  Node part{.inputs = {nullptr}};
  for (size_t i = 0; i < kPointwiseInputs; ++i)
    part.inputs.push_back(node.inputs[pointwise.first_input + i]);
  set_fused_activation(part.attributes, fused_activation(node.attributes, pointwise.activation));
  if (const Attribute* map = node.attributes.find(pointwise.map))
    (part.attributes.add(kMapProgram, map->kind) = *map).name = kMapProgram;
  return part;
}

std::span<const Operator> fused_operators() { return kOperators; }

}  // namespace twinfer::engine
