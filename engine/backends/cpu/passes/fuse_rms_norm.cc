#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// The x of `1 / x`.
const Value* match_inverse(const Value* value) {
  const Node* node = value->producer;
  if (is(node, "Reciprocal")) return node->inputs[0];
  const bool inverts =
      is(node, "Div") && scalar_of(node->inputs[0]) == 1 && rank_of(node->inputs[0]) <= 1;
  return inverts ? node->inputs[1] : nullptr;
}

/// Takes `x / divisor`.
bool fuse_division(Rewriter& rewriter, Value* x, const Value* divisor) {
  const auto root = divisor ? match_root_mean_square(divisor) : std::nullopt;
  if (!root || root->value != x || !is_float_tensor(x) || rank_of(x) == 0) return false;
  rewriter.redefine(kRmsNorm, {x, rewriter.scalar(1)},
                    Attributes().set_real("epsilon", root->scalar));
  return true;
}

bool fuse_scale(Rewriter& rewriter, const Value* normalized, Value* scale) {
  const Node* norm = sole_producer(normalized, kRmsNorm);
  if (!norm || scalar_of(norm->inputs[1]) != 1 || !scale->is_constant() || rank_of(scale) != 1)
    return false;
  const Dim& length = normalized->info.shape->back();
  if (!always_equal(length, scale->info.shape->back())) return false;
  rewriter.redefine(kRmsNorm, {norm->inputs[0], scale}, norm->attributes);
  return true;
}

}  // namespace

void fuse_rms_norm(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (is(&node, "Div")) fuse_division(rewriter, node.inputs[0], node.inputs[1]);
    for (size_t side = 0; side < 2 && is(&node, "Mul"); ++side) {
      Value* other = node.inputs[1 - side];
      if (!fuse_division(rewriter, node.inputs[side], match_inverse(other))) {
        fuse_scale(rewriter, node.inputs[side], other);
      }
    }
  });
}

}  // namespace twinfer::engine
