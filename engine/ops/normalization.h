#pragma once

#include "engine/graph/attributes.h"

namespace twinfer::engine {

/// What a normalization adds to the variance.
inline float epsilon_of(const Attributes& attributes) { return attributes.real("epsilon", 1e-5F); }

}  // namespace twinfer::engine
