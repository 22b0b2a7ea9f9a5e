// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace twinfer {

/// Fills `into` with a file's bytes from `offset` on. It is never asked past the end.
using ReadBytes = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

namespace engine {

/// Bytes that can be read in any order: a file, a buffer, or memory outside the engine's.
struct ByteSource {
  std::uint64_t size = 0;
  ReadBytes read;
  /// Opens a file of external data that this model names, or throws. Null if it has no folder.
  std::function<ByteSource(const std::string& location)> open_beside;
};

}  // namespace engine
}  // namespace twinfer
