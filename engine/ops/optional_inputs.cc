#include "engine/ops/optional_inputs.h"

namespace twinfer::engine {

void require_floating(const Inference& node, std::initializer_list<size_t> inputs) {
  for (const size_t input : inputs) {
    if (node.has(input) && !is_floating(node.type(input))) {
      reject({"input ", input, " must be floating point, not ", node.type(input)});
    }
  }
}

void require_together(const Inference& node, size_t first, size_t second, const char* what) {
  if (node.has(first) != node.has(second)) reject({what, " must be given together"});
}

}  // namespace twinfer::engine
