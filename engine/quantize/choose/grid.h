#pragma once

#include "engine/core/element_type.h"
#include "engine/quantize/choices.h"

namespace twinfer::engine::quant {

/// The least scale, so that the product of two is still a normal float32.
inline constexpr double kLeastScale = 0x1p-60;

/// It includes zero.
struct Range {
  double low = 0;
  double high = 0;
};

/// The 256 numbers `(integer - zero_point) * scale` that an 8-bit activation can take.
struct Grid {
  /// The finest of a schema that covers a range.
  static Grid covering(Range range, QuantizationSchema schema);
  [[nodiscard]] Range range() const;

  ElementType type = ElementType::uint8;
  float scale = 1;
  int zero_point = 0;
};

/// The least power of two that is at least a positive number.
double ceil_power_of_two(double number);

}  // namespace twinfer::engine::quant
