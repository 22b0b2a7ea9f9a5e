// A tensor's elements as numbers.
#pragma once

#include <algorithm>
#include <array>

#include "engine/api/experimental/cast.h"
#include "media/array.h"

namespace twinfer::cli {

using media::is_floating;

template <class T>
std::span<T> elements_of(Tensor& tensor) {
  return {reinterpret_cast<T*>(tensor.bytes().data()), tensor.bytes().size() / sizeof(T)};
}

/// Floats, bools, and integers of a byte or more.
inline bool holds_numbers(ElementType type) {
  using enum ElementType;
  constexpr std::array kWhole{boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64};
  return is_floating(type) || std::ranges::count(kWhole, type) > 0;
}

inline Tensor tensor_of(const Runtime& runtime, const media::Array& array) {
  Tensor tensor = runtime.create_tensor(ElementType::float32, array.shape);
  std::ranges::copy(array.values, elements_of<float>(tensor).begin());
  return array.type == tensor.type() ? tensor : experimental::cast(runtime, tensor, array.type);
}

inline media::Array numbers_of(const Runtime& runtime, const std::string& name,
                               const Tensor& tensor) {
  Tensor floats = experimental::cast(runtime, tensor, ElementType::float32);
  const std::span<float> values = elements_of<float>(floats);
  return {name,
          tensor.type(),
          {tensor.shape().begin(), tensor.shape().end()},
          {values.begin(), values.end()}};
}

}  // namespace twinfer::cli
