#include "engine/ops/fused.h"

#include "engine/ops/catalog.h"
#include "engine/ops/matmul.h"
#include "engine/ops/rules.h"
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
    if (shape[axis].is(0)) reject({"cannot pool an empty image"});
    shape[axis] = 1;
  }
  node.set_shape(shape);
}

void attention_rule(const Inference& node) {
  const auto matrices = [&](size_t input) {
    return permuted(node.shape(input), node.attributes.integers(attention::kOrders[input]));
  };
  Dims scores = matmul_shape(matrices(attention::kQuery), matrices(attention::kKey));
  if (node.has(attention::kMask)) scores = broadcast(scores, node.shape(attention::kMask));
  node.set_shape(permuted(matmul_shape(scores, matrices(attention::kValue)),
                          node.attributes.integers(attention::kOutputOrder)));
}

constexpr auto kOperators = std::to_array<Operator>({
    {affine::kConv, 2, affine::kInputCount, like_first, conv_rule, nullptr},
    {affine::kConvTranspose, 2, affine::kInputCount, like_first, conv_transpose_rule, nullptr},
    {affine::kMatMul, 2, affine::kInputCount, like_first, matmul_rule, nullptr},
    {kChannelsLastPool, 1, 1, like_first, pool_rule, nullptr},
    {attention::kName, 3, 4, like_first, attention_rule, nullptr},
});

}  // namespace

std::span<const Operator> fused_operators() { return kOperators; }

}  // namespace twinfer::engine
