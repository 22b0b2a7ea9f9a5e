#pragma once

#include <cstdint>

#include "engine/core/element_type.h"

namespace twinfer::engine {

/// The type that ONNX gives this number. Throws if twinfer lacks it.
ElementType element_type_numbered(int64_t number);

inline size_t width_of(ElementType type) { return byte_size(type, 1); }

constexpr bool is_floating(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float64 ||
         type == ElementType::float16 || type == ElementType::bfloat16;
}

/// Its elements share bytes, so only conversion.h can address one.
constexpr bool is_packed(ElementType type) {
  return type == ElementType::int4 || type == ElementType::uint4;
}

/// The types that ONNX allows for shapes, axes and indices.
constexpr bool is_index(ElementType type) {
  return type == ElementType::int64 || type == ElementType::int32;
}

}  // namespace twinfer::engine
