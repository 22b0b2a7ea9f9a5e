// Checks for operators that have many inputs, most of which may be left out.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// Throws unless each of these inputs, if it is given, has some floating type.
void require_floating(const Inference& node, std::initializer_list<size_t> inputs);
/// Throws if one of two inputs is given without the other.
void require_together(const Inference& node, size_t first, size_t second, const char* what);

}  // namespace twinfer::engine
