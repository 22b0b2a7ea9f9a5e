#pragma once

#include "engine/ops/rules.h"

namespace twinfer::engine {

/// Copies the slices that `indices` name along the middle axis of `split`. Throws at a bad index.
void gather_slices(const TensorView& data, const AxisSplit& split, const TensorView& indices,
                   std::byte* to);

}  // namespace twinfer::engine
