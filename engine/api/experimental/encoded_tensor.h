// Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// A tensor over so many bytes, which the caller must fill as Tensor::bytes describes, since
/// nothing checks them. Unlike other ways to make one, it serves strings too.
Tensor create_encoded_tensor(const Runtime& runtime, ElementType type,
                             std::span<const std::int64_t> shape, std::size_t bytes);

}  // namespace twinfer::experimental
