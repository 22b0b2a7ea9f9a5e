#include "engine/ops/fused.h"

#include "engine/ops/activation.h"
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/matmul.h"
#include "engine/ops/rules.h"
#include "engine/ops/tensor_quantization.h"
#include "engine/ops/transpose.h"
#include "engine/ops/window.h"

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
  const auto through = [&](const separable::Stage& stage, const Dims& shape) {
    return node.has(stage.first_input) ? conv_shape({}, shape, node.shape(stage.first_input))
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

void stored_type(const Inference& node) {
  node.outputs[0].type = stored_quantization(node.attributes, quantized::kOutput).type;
}

void table_type(const Inference& node) { node.outputs[0].type = node.type(1); }

void row_rule(const Inference& node) {
  Dims shape = node.shape(0);
  shape.back() = 1;
  node.set_shape(shape);
}

void attention_type(const Inference& node) {
  all_alike(node);
  if (node.type(0) != ElementType::float32) reject({"it takes float32, not ", node.type(0)});
}

Permutation order_of(const Attributes& attributes, const char* name, size_t rank) {
  return permutation_of(Attributes().set_integers("perm", attributes.integers(name)), rank);
}

/// A prepared file holds this operator, so nothing is taken on trust.
void attention_rule(const Inference& node) {
  const size_t rank = node.attributes.integers(attention::kOutputOrder).size();
  for (size_t input = 0; input < node.inputs.size() && node.has(input); ++input) {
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
  node.set_shape(permuted(matmul_shape(scores, matrices(attention::kValue)),
                          node.attributes.integers(attention::kOutputOrder)));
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
  if (Value* mask = node.input(attention::kMask)) scores = graph.emit("Add", {scores, mask});
  Value* result =
      graph.emit("MatMul", {graph.emit("Softmax", {scores}), matrices(attention::kValue)});
  graph.replace(node.output(), ordered(result, attention::kOutputOrder));
  return true;
}

constexpr auto kOperators = std::to_array<Operator>({
    {affine::kConv, 2, affine::kInputCount, like_first, conv_rule, nullptr},
    {affine::kConvTranspose, 2, affine::kInputCount, like_first, conv_transpose_rule, nullptr},
    {affine::kMatMul, 2, affine::kInputCount, like_first, matmul_rule, nullptr},
    {affine::kIntegerConv, 2, affine::kIntegerInputCount, stored_type, conv_rule, nullptr},
    {affine::kIntegerMatMul, 2, affine::kIntegerInputCount, stored_type, matmul_rule, nullptr},
    {separable::kName, 2, separable::kInputCount, like_first, separable_rule, nullptr},
    {kRmsNorm, 2, 2, like_first, same_shape, nullptr},
    {kChannelsLastPool, 1, 1, like_first, pool_rule, nullptr},
    {quantized::kLookup, 2, 2, table_type, same_shape, nullptr},
    {quantized::kAdd, 2, 2, stored_type, broadcast_shape, nullptr},
    {quantized::kMultiply, 2, 2, stored_type, broadcast_shape, nullptr},
    {quantized::kChannelAffine, 1, 3, stored_type, same_shape, nullptr},
    {quantized::kAveragePool, 1, 1, stored_type, pool_rule, nullptr},
    {quantized::kRowMagnitude, 1, 1, like_first, row_rule, nullptr},
    {quantized::kQuantizeRows, 2, 2, stored_type, same_shape, nullptr},
    {attention::kName,
     3,
     4,
     attention_type,
     attention_rule,
     nullptr,
     0,
     0,
     1,
     {},
     nullptr,
     expand_attention},
});

}  // namespace

Node separable::node_of(const Node& node, const Stage& stage) {
  Node part{.inputs = {nullptr}};
  for (size_t i = 0; i < kStageInputs; ++i)
    part.inputs.push_back(node.inputs[stage.first_input + i]);
  set_fused_activation(part.attributes, fused_activation(node.attributes, stage.activation));
  return part;
}

std::span<const Operator> fused_operators() { return kOperators; }

}  // namespace twinfer::engine
