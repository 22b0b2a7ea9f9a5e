// Tensors as plain values, which need no Runtime.
#pragma once

#include <cmath>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::test {

using Sizes = std::vector<int64_t>;

struct Array {
  /// Converts each number to `type`, which is neither float16 nor bfloat16.
  static Array of(ElementType type, Sizes shape, const std::vector<double>& numbers);
  static Array floats(Sizes shape, const std::vector<float>& numbers);
  /// A list of int64.
  static Array integers(const Sizes& numbers);
  /// Floats that are spread evenly from `low` to `high`, and the same on every target.
  static Array random(Sizes shape, uint32_t seed, float low = -1, float high = 1);
  static Array copy_of(const Tensor& tensor);

  [[nodiscard]] Tensor to_tensor(const Runtime& runtime) const;
  [[nodiscard]] size_t size() const;
  [[nodiscard]] std::vector<double> numbers() const;

  ElementType type = ElementType::float32;
  Sizes shape;
  std::string bytes;
};

inline constexpr float kInfinity = INFINITY;

/// A scalar of type bool.
inline Array flag(bool value) { return Array::of(ElementType::boolean, {}, {value ? 1.0 : 0.0}); }

/// The same type, shape and bits.
bool operator==(const Array& a, const Array& b);
/// Such as "float32 [2] 1 -0". A long one is cut short.
std::ostream& operator<<(std::ostream& stream, const Array& array);

}  // namespace twinfer::test
