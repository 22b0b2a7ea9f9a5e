#include "engine/backends/cpu/passes/passes.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {

bool extends_input(const Node* node) {
  if (!is(node, "Concat") || node->inputs.size() != 2 || !is_float_tensor(node->output()) ||
      rank_of(node->output()) != 4 || resolve_axis(node->attributes.integer("axis"), 4) != 2) {
    return false;
  }
  const Value* past = node->inputs[0];
  if (is(past->producer, "Cast")) past = past->producer->inputs[0];
  return !past->producer && !past->is_constant() && is_floating(past->info.type) &&
         past->info.type != ElementType::float64;
}

}  // namespace twinfer::engine
