// Changes a model's structure. Changing its bytes seldom gives a file that gets past the reader.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace twinfer::test {

/// A few changes to nodes, attributes, shapes, types or weights. `donor` may lend some of its own.
/// Absent if `model` does not parse.
std::optional<std::string> mutated(std::string_view model, std::string_view donor, uint32_t seed);

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace twinfer::test
