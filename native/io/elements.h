// A tensor's elements as numbers.
#pragma once

#include "engine/api/experimental/cast.h"

namespace twinfer::cli {

template <class T>
std::span<T> elements_of(Tensor& tensor) {
  return {reinterpret_cast<T*>(tensor.bytes().data()), tensor.bytes().size() / sizeof(T)};
}

inline bool is_floating(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float64 ||
         type == ElementType::float16 || type == ElementType::bfloat16;
}

}  // namespace twinfer::cli
