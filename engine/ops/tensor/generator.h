#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The type that the attribute `dtype` names, if there is one.
ElementType dtype_of(const Attributes& attributes, ElementType fallback);

}  // namespace twinfer::engine
