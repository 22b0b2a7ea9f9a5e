// Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// A copy in another type, as ONNX's Cast makes it.
Tensor cast(const Runtime& runtime, const Tensor& tensor, ElementType type);

}  // namespace twinfer::experimental
