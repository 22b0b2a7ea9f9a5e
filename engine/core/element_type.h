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
  /// UTF-8. See Tensor::strings.
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
  float8e4m3fn = 17,
  float8e4m3fnuz = 18,
  float8e5m2 = 19,
  float8e5m2fnuz = 20,
  /// Two to a byte, the first in the low bits.
  uint4 = 21,
  int4 = 22,
  float4e2m1 = 23,
  float8e8m0 = 24,
  /// Four to a byte.
  uint2 = 25,
  int2 = 26,
};

/// "float32", "int64", "bool" and so on: the names that NumPy and onnxruntime-web use.
std::string_view name_of(ElementType type);
std::optional<ElementType> element_type_named(std::string_view name);

/// The bytes that `count` elements take, rounded up. Strings take that and their text.
std::size_t byte_size(ElementType type, std::size_t count);

}  // namespace twinfer
