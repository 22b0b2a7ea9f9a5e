#pragma once

#include "engine/graph/attributes.h"

namespace twinfer::engine {

/// A Transpose's order of axes. Throws unless it lists each of `rank` axes once.
Permutation permutation_of(const Attributes& attributes, size_t rank);

/// The order that moves axis 1 to the end.
Permutation to_channels_last(size_t rank);

}  // namespace twinfer::engine
