// The rules of ExtendCache and CachedAttention, which ops/fused.h describes.
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/fused.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void extension_rule(const Inference& node) {
  Dims shape = node.shape(0);
  const Dims& added = node.shape(1);
  if (shape.size() != 4 || added.size() != 4) reject({"a cache has four dimensions"});
  if (is_blank_cache(shape)) return node.set_shape(added);
  for (const size_t axis : {0, 1, 3})
    shape[axis] = unify(shape[axis], added[axis], "the cache's and the new tokens' dimensions");
  shape[2] = shape[2] + added[2];
  node.set_shape(shape);
}

void cached_attention_rule(const Inference& node) {
  for (size_t axis = 0; axis < 3; ++axis) {
    unify(node.shape(attention::kKey)[axis], node.shape(attention::kValue)[axis],
          "the batch, heads and tokens of keys and values");
  }
  std::vector<const TensorInfo*> inputs(node.inputs.begin(), node.inputs.end());
  std::array<TensorInfo, attention::kValue + 1> as_read;
  for (const size_t input : {attention::kKey, attention::kValue}) {
    Dims& shape = as_read[input].shape.emplace(node.shape(input));
    shape[1] = shape[1] * node.attributes.integer("repeats");
    if (node.shape(attention::kQuery).size() == 5) shape.insert(shape.begin() + 2, 1);
    inputs[input] = &as_read[input];
  }
  operator_named(attention::kName).shape_rule({node.node, node.attributes, inputs, node.outputs});
}

constexpr auto kOperators = std::to_array<Operator>({
    {attention::kExtendCache, 2, 2, like_first, extension_rule, nullptr},
    {attention::kCached, 3, attention::kInputCount, like_first, cached_attention_rule, nullptr, 0,
     0, 2},
});

}  // namespace

std::span<const Operator> cached_attention_operators() { return kOperators; }

}  // namespace twinfer::engine
