#pragma once

#include <string>
#include <vector>

#include "engine/core/byte_source.h"
#include "engine/core/shape.h"

namespace twinfer::engine {

/// Where weights come from when they are not in the model's own bytes. None is read before it is
/// needed, and none after loading ends.
struct WeightSources {
  /// The caller's value for an initializer, or for an input, which then becomes a constant.
  struct Supplied {
    std::string name;
    ElementType type;
    Shape shape;
    std::function<void(std::span<std::byte> into)> read;
  };

  std::vector<Supplied> supplied;
  /// Opens a file of external data. Throws if it cannot.
  std::function<ByteSource(const std::string& location)> open_external;
};

}  // namespace twinfer::engine
