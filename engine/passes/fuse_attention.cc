#include <cmath>

#include "engine/ops/fused.h"
#include "engine/ops/nn/softmax.h"
#include "engine/ops/tensor/transpose.h"
#include "engine/passes/matching.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

bool keeps_last_axis(const Permutation& order) { return order.back() + 1 == std::ssize(order); }

/// `transpose(source, order) * scale`
struct Operand {
  Value* source;
  Permutation order;
  float scale = 1;
};

/// Looks through the transposes and scales that the attention kernel can apply as it reads.
Operand trace(Value* value, attention::Input role) {
  Operand operand{value, identity_permutation(rank_of(value))};
  while (true) {
    const WithScalar scaled = unscaled(operand.source);
    const Node* transpose = sole_producer(operand.source, "Transpose");
    if (role != attention::kValue && scaled.value != operand.source) {
      operand = {scaled.value, operand.order, operand.scale * scaled.scalar};
    } else if (transpose && is_float_tensor(transpose->inputs[0])) {
      const Permutation order =
          permuted(permutation_of(transpose->attributes, rank_of(value)), operand.order);
      // Keys and values are repacked anyway, but queries are read in place.
      if (role == attention::kQuery && !keeps_last_axis(order)) return operand;
      operand = {transpose->inputs[0], order, operand.scale};
    } else {
      return operand;
    }
  }
}

/// `scores` is `query x key * scale`, or a multiple of its tanh. `mask` and `key_mask`, which is a
/// MaskKeys, may be null.
bool fuse(Rewriter& rewriter, Value* scores, Value* mask, const Node* key_mask, Value* value) {
  WithScalar scaled = unscaled(scores);
  Attributes attributes;
  if (const Node* capping = scaled.scalar > 0 ? sole_producer(scaled.value, "Tanh") : nullptr) {
    attributes.set_real("softcap", scaled.scalar);
    const WithScalar narrowed = unscaled(capping->inputs[0]);
    const WithScalar inner = unscaled(narrowed.value);
    scaled = {inner.value, inner.scalar * narrowed.scalar * scaled.scalar};
  }
  const Node* product = sole_producer(scaled.value, "MatMul");
  if (!product || (mask && (!is_float_tensor(mask) || rank_of(mask) > rank_of(value))))
    return false;

  std::vector inputs{product->inputs[0], product->inputs[1], value, mask};
  if (key_mask) inputs.insert(inputs.end(), {key_mask->inputs[1], key_mask->inputs[2]});
  const size_t rank = rank_of(value);
  float scale = scaled.scalar;
  for (const auto role : {attention::kQuery, attention::kKey, attention::kValue}) {
    if (!is_float_tensor(inputs[role]) || rank_of(inputs[role]) != rank) return false;
    const Operand operand = trace(inputs[role], role);
    inputs[role] = operand.source;
    scale *= operand.scale;
    attributes.set_integers(attention::kOrders[role], operand.order);
  }
  if (!std::isnormal(scale)) return false;
  attributes.set_real("scale", scale)
      .set_integers(attention::kOutputOrder, identity_permutation(rank));
  rewriter.redefine(attention::kName, inputs, attributes);
  return true;
}

void fuse_product(Rewriter& rewriter, const Node& node) {
  const Node* softmax = sole_producer(node.inputs[0], "Softmax");
  Value* value = node.inputs[1];
  if (!softmax || !is_float_tensor(value) || !is_float_tensor(softmax->output())) return;
  const size_t rank = rank_of(softmax->output());
  if (rank < 2 || rank_of(value) != rank || softmax_axis(*softmax, rank) != rank - 1) return;

  const Node* key_mask = sole_producer(softmax->inputs[0], kMaskKeys);
  Value* scores = (key_mask ? key_mask : softmax)->inputs[0];
  if (const Node* sum = sole_producer(scores, "Add")) {
    if (!fuse(rewriter, sum->inputs[0], sum->inputs[1], key_mask, value)) {
      fuse(rewriter, sum->inputs[1], sum->inputs[0], key_mask, value);
    }
  } else {
    fuse(rewriter, scores, nullptr, key_mask, value);
  }
}

void fuse_output_order(Rewriter& rewriter, Node& node) {
  const Node* fused = sole_producer(node.inputs[0], attention::kName);
  if (!fused) return;
  const Permutation earlier = fused->attributes.integers(attention::kOutputOrder);
  const Permutation order = permuted(earlier, permutation_of(node.attributes, earlier.size()));
  if (!keeps_last_axis(order)) return;
  node.name = fused->name;
  rewriter.redefine(attention::kName, fused->inputs,
                    Attributes(fused->attributes).set_integers(attention::kOutputOrder, order));
}

}  // namespace

void fuse_attention(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, Node& node) {
    if (is(&node, "MatMul")) {
      fuse_product(rewriter, node);
    } else if (is(&node, "Transpose")) {
      fuse_output_order(rewriter, node);
    }
  });
}

}  // namespace twinfer::engine
