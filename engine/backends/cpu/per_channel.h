#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// From a constant with one number, or one for each channel; or else `fallback` for each. A whole
/// vector can be read from any channel on.
Tensor per_channel(const Value* constant, double fallback, ElementType type, size_t channels,
                   Allocator& allocator);

}  // namespace twinfer::engine
