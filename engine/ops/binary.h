#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The type rule of bitwise operators: all inputs, and the output, have one integer type.
void all_integers(const Inference& node);

}  // namespace twinfer::engine
