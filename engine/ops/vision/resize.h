#pragma once

#include "engine/graph/attributes.h"

namespace twinfer::engine {

/// The axes that a Resize's scales, sizes and region speak of, counted from the front.
PerAxis<int64_t> resized_axes(const Attributes& attributes, size_t rank);

}  // namespace twinfer::engine
