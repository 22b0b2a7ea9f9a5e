// Older exporters fold the heads into the batch for each of attention's products, and take them out
// again for the mask and for the weights that they give. This pass leaves them out throughout.
#include "engine/ops/nn/softmax.h"
#include "engine/ops/tensor/transpose.h"
#include "engine/passes/matching.h"
#include "engine/passes/passes.h"

namespace twinfer::engine {
namespace {

bool has_rank(const Value* value, size_t rank) {
  return is_float_tensor(value) && rank_of(value) == rank;
}

/// The x of a Reshape from [batch, heads, rows, columns] to [batch * heads, rows, columns]. The
/// batch may be another input's, as it is for a cache.
Value* unfolded(const Value* value) {
  const Node* reshape = value->producer;
  if (!is(reshape, "Reshape") || !has_rank(value, 3) || !has_rank(reshape->inputs[0], 4))
    return nullptr;
  // A mask hides what is known of the scores' shape. If it enlarged them, the Reshape would fail.
  const Value* known = reshape->inputs[0];
  if (is(known->producer, "Add") && has_rank(known->producer->inputs[0], 4) &&
      is(known->producer->inputs[0]->producer, "MatMul")) {
    known = known->producer->inputs[0];
  }
  const Dims from = *known->info.shape;
  const Dims& to = *value->info.shape;
  const std::optional<Dims>& asked = reshape->inputs[1]->info.elements;
  const auto is_kept = [&](size_t axis) { return always_equal(to[axis], from[axis + 1]); };
  const auto is_open = [&](size_t axis) {
    return !from[axis + 1].is_constant() && !to[axis].is_constant() &&
           (!asked || (*asked)[axis].is(-1) || !(*asked)[axis].is_constant());
  };
  const bool folds = from[1].is_constant() && from[1].value() > 0 &&
                     (always_equal(to[0], from[0] * from[1]) ||
                      (!from[0].is_constant() && floor_div(to[0], from[1]).is_symbol()));
  if (!folds || !(is_kept(1) ? is_kept(2) || is_open(2) : is_kept(2) && is_open(1))) return nullptr;
  reshape->inputs[0]->info.shape = from;
  return reshape->inputs[0];
}

/// Makes the current node the folded form of `result`, with the first axis of `like`.
void redefine_as_folded(Rewriter& rewriter, Value* result, Value* like) {
  Value* sizes = rewriter.concat(0, {rewriter.size_of(like, 0), rewriter.sizes_of(result, 2, 4)});
  rewriter.redefine("Reshape", {result, sizes}, Attributes().set_integer("allowzero", 1));
}

void unfold_product(Rewriter& rewriter, const Node& node) {
  const Node* transpose = node.inputs[1]->producer;
  const bool is_transposed = is(transpose, "Transpose") && has_rank(node.inputs[1], 3) &&
                             permutation_of(transpose->attributes, 3) == Permutation{0, 2, 1};
  Value* left = unfolded(node.inputs[0]);
  Value* right = unfolded(is_transposed ? transpose->inputs[0] : node.inputs[1]);
  if (!left || !right || !always_equal((*left->info.shape)[1], (*right->info.shape)[1]) ||
      !always_equal((*node.inputs[0]->info.shape)[0], (*node.inputs[1]->info.shape)[0])) {
    return;
  }
  if (is_transposed) right = rewriter.transpose(right, Shape{0, 1, 3, 2});
  redefine_as_folded(rewriter, rewriter.emit("MatMul", {left, right}), node.inputs[0]);
}

}  // namespace

void unfold_heads(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, Node& node) {
    if (is(&node, "MatMul")) return unfold_product(rewriter, node);
    Value* source = node.input(0) ? unfolded(node.inputs[0]) : nullptr;
    if (!source) return;
    if (is(&node, "Softmax") && softmax_axis(node, 3) == 2) {
      redefine_as_folded(rewriter,
                         rewriter.emit("Softmax", {source}, Attributes().set_integer("axis", 3)),
                         node.inputs[0]);
    } else if (is(&node, "Reshape") && has_rank(node.output(), 4)) {
      const Dims& from = *source->info.shape;
      const Dims& to = *node.output()->info.shape;
      if (always_equal(to[0] * to[1], (*node.inputs[0]->info.shape)[0]) &&
          always_equal(to[1], from[1]) && always_equal(to[2], from[2])) {
        rewriter.replace(node.output(), source);
      }
    }
  });
}

}  // namespace twinfer::engine
