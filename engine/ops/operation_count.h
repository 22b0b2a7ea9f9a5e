#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

struct OperationCount {
  uint64_t multiply_adds = 0;
  bool is_integer = false;
};

/// Of a product or a convolution, done the direct way. Zero for any other node. It reads only the
/// operands' types and shapes.
OperationCount count_operations(const Node& node, const Operands& operands);

}  // namespace twinfer::engine
