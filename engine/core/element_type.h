// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace twinfer {

/// Numbered as ONNX numbers them.
enum class ElementType {
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
  /// Two to a byte, the first in the low bits.
  uint4 = 21,
  int4 = 22,
};

/// "float32", "int64", "bool" and so on: the names that NumPy and onnxruntime-web use.
std::string_view name_of(ElementType type);
std::optional<ElementType> element_type_named(std::string_view name);

/// The bytes that `count` elements take, rounded up.
std::size_t byte_size(ElementType type, std::size_t count);

}  // namespace twinfer
