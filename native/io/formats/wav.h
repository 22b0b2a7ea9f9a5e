#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::cli {

/// The mean of a recording's channels, from -1 to 1, along the last axis of `wanted` that is not
/// fixed at 1. If that axis is fixed and longer, silence follows.
Tensor read_wav(const Runtime& runtime, std::string_view bytes, const TensorDescription& wanted);

}  // namespace twinfer::cli
