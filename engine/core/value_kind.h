// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <cstdint>

namespace twinfer {

/// What an input or output holds.
enum class ValueKind : std::uint8_t {
  tensor,
  sequence,          // Of tensors.
  map,               // From integers or strings to single elements.
  sequence_of_maps,  // That all have the same keys, as ZipMap gives them.
};

}  // namespace twinfer
