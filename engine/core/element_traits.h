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
  return type >= ElementType::uint4 && type != ElementType::float8e8m0;
}

/// A float of 8 bits or fewer. These are for storage, so `is_floating` leaves them out.
constexpr bool is_narrow_float(ElementType type) {
  return (type >= ElementType::float8e4m3fn && type <= ElementType::float8e5m2fnuz) ||
         type == ElementType::float4e2m1 || type == ElementType::float8e8m0;
}

/// Those, 2-bit integers and strings. Only an operator that says so takes them.
constexpr bool is_rare(ElementType type) {
  return type == ElementType::string ||
         (type > ElementType::bfloat16 && type != ElementType::uint4 && type != ElementType::int4);
}

/// The types that ONNX allows for shapes, axes and indices.
constexpr bool is_index(ElementType type) {
  return type == ElementType::int64 || type == ElementType::int32;
}

}  // namespace twinfer::engine
