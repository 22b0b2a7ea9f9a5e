#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace twinfer::engine {

/// Bytes that can be read in any order: a file, a buffer, or memory outside the engine's.
struct ByteSource {
  uint64_t size = 0;
  /// Fills `into` from `offset` on. Callers stay within `size`.
  std::function<void(uint64_t offset, std::span<std::byte> into)> read;
};

}  // namespace twinfer::engine
