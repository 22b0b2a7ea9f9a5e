#include "engine/quantize/choose/grid.h"

#include <algorithm>
#include <cmath>

namespace twinfer::engine::quant {

Grid Grid::covering(Range range, QuantizationSchema schema) {
  // A value that is always zero fits any grid. This scale keeps the next layer's bias precise.
  if (range.low == range.high) range.high = 1;
  const bool is_unsigned = schema == QuantizationSchema::asymmetric ||
                           (schema == QuantizationSchema::symmetric_with_uint8 && range.low == 0);
  const double step = std::max(
      is_unsigned ? (range.high - range.low) / 255 : std::max(-range.low, range.high) / 127,
      kLeastScale);
  const auto scale = static_cast<float>(
      schema == QuantizationSchema::power_of_two ? ceil_power_of_two(step) : step);
  if (!is_unsigned) return {ElementType::int8, scale};
  return {ElementType::uint8, scale, static_cast<int>(0.5 - range.low / scale)};
}

Range Grid::range() const {
  const double least = (type == ElementType::int8 ? -128 : 0) - zero_point;
  return {least * scale, (least + 255) * scale};
}

double ceil_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5 ? number : std::ldexp(1.0, exponent);
}

}  // namespace twinfer::engine::quant
