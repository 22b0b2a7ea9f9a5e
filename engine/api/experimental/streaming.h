// Experimental: this may change in any release.
#pragma once

#include <functional>

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// Fills `into` with the model's bytes from `offset` on. It is never asked past the end.
using ReadBytes = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

/// Loads a model of `size` bytes piece by piece, so that the engine's memory never holds the whole
/// file. `read` is not called after this returns.
Session load_streaming(const Runtime& runtime, std::uint64_t size, const ReadBytes& read,
                       const SessionOptions& options = {});

}  // namespace twinfer::experimental
