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

/// What lies between the scores and the product with the values.
struct Weighing {
  Value* value;
  const Node* key_mask;  // A MaskKeys, or null.
  Value* given_weights;  // Null unless they are an output of the graph.
  bool zeroes_nans;
};

/// A constant of one float, or else NaN.
float number_in(const Value* value) {
  const Tensor& constant = value->info.constant;
  return is_float_tensor(value) && constant && constant.size() == 1 ? *constant.as<float>() : NAN;
}

/// The input of a Where that hides scores, with a number so low that adding it does the same.
size_t hiding_input(const Node* where) {
  constexpr float kAbsorbsAnyScore = -1e38F;
  if (!where || !where->inputs[0]->info.shape) return 0;
  return number_in(where->inputs[1]) < kAbsorbsAnyScore   ? 1
         : number_in(where->inputs[2]) < kAbsorbsAnyScore ? 2
                                                          : 0;
}

/// `scores` is `query x key * scale`, or a multiple of its tanh, perhaps with some hidden. `mask`
/// may be null.
bool fuse(Rewriter& rewriter, Node& node, Value* scores, Value* mask, const Weighing& weighing) {
  const auto& [value, key_mask, given_weights, zeroes_nans] = weighing;
  const Node* where = sole_producer(scores, "Where");
  const size_t hiding = hiding_input(where);
  if (hiding && rank_of(where->output()) != rank_of(value)) return false;
  WithScalar scaled = unscaled(hiding ? where->inputs[3 - hiding] : scores);
  Attributes attributes;
  if (zeroes_nans) attributes.set_integer("zeroes_nans", 1);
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
  if (hiding) {
    std::vector choices = where->inputs;
    choices[3 - hiding] = rewriter.scalar(0);
    inputs[attention::kMask] = rewriter.sum(rewriter.emit("Where", choices, {}), mask);
  }
  rewriter.redefine(attention::kName, inputs, attributes);
  if (given_weights) {
    Value* second = node.outputs.emplace_back(rewriter.graph().add_value(given_weights->name));
    second->info = given_weights->info;
    second->producer = &node;
    rewriter.replace(given_weights, second);
  }
  return true;
}

/// The x of `Where(IsNaN(x), 0, x)`, with which PyTorch guards a row that sees no key.
Value* without_guard(Value* value) {
  const Node* where = is(value->producer, "Where") ? value->producer : nullptr;
  const Node* test = where ? sole_producer(where->inputs[0], "IsNaN") : nullptr;
  const bool guards = test && test->inputs[0] == where->inputs[2] && where->inputs[2]->uses == 2 &&
                      number_in(where->inputs[1]) == 0;
  return guards ? where->inputs[2] : value;
}

void fuse_product(Rewriter& rewriter, Node& node) {
  Value* weights = node.inputs[0];
  const Node* softmax = without_guard(weights)->producer;
  if (!is(softmax, "Softmax")) return;
  const auto given = static_cast<size_t>(std::ranges::count(rewriter.graph().outputs, weights));
  if (weights->uses != 1 + given) return;
  Value* value = node.inputs[1];
  if (!is_float_tensor(weights) || !is_float_tensor(value) || !is_float_tensor(softmax->output()))
    return;
  const size_t rank = rank_of(softmax->output());
  if (rank < 2 || rank_of(weights) != rank || rank_of(value) != rank ||
      softmax_axis(*softmax, rank) != rank - 1)
    return;

  const Node* key_mask = sole_producer(softmax->inputs[0], kMaskKeys);
  Value* scores = (key_mask ? key_mask : softmax)->inputs[0];
  // The weights that it gives have the result's batch, to which the values must add nothing.
  for (size_t axis = 0; given > 0 && axis + 2 < rank; ++axis) {
    const Dim& size = (*weights->info.shape)[axis];
    if (size.is(1) && !(*value->info.shape)[axis].is(1)) return;
  }
  const Weighing weighing{value, key_mask, given > 0 ? weights : nullptr,
                          softmax != weights->producer};
  if (const Node* sum = sole_producer(scores, "Add")) {
    if (!fuse(rewriter, node, sum->inputs[0], sum->inputs[1], weighing))
      fuse(rewriter, node, sum->inputs[1], sum->inputs[0], weighing);
  } else {
    fuse(rewriter, node, scores, nullptr, weighing);
  }
}

void fuse_output_order(Rewriter& rewriter, Node& node) {
  const Node* fused = sole_producer(node.inputs[0], attention::kName);
  if (!fused || fused->outputs.size() > 1) return;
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
