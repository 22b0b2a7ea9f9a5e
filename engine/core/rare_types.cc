#include "engine/core/rare_types.h"

#include <cmath>
#include <limits>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A sign, an exponent and a mantissa. The codes are those of positive numbers.
struct FloatFormat {
  int sign;  // The bit.
  int mantissa_bits;
  int bias;
  int largest;
  int nan;           // Where it equals `sign`, there is no -0. A format without NaN writes this.
  int infinity = 0;  // None, if zero.

  [[nodiscard]] double decode(int code) const {
    const int magnitude = code & (sign - 1);
    if (code == sign && nan == sign && sign == 0x80) return kNan;
    if (magnitude > largest && magnitude != infinity) return kNan;
    const int exponent = std::max(magnitude >> mantissa_bits, 1);
    const double value = magnitude > largest
                             ? std::numeric_limits<double>::infinity()
                             : std::ldexp(magnitude - ((exponent - 1) << mantissa_bits),
                                          exponent - bias - mantissa_bits);
    return code == magnitude ? value : -value;
  }

  [[nodiscard]] int encode(double value, bool saturates) const {
    if (value != value) return nan;
    const double magnitude = std::min(std::fabs(value), 2 * decode(largest));
    const int exponent = magnitude == 0 ? 1 : std::max(std::ilogb(magnitude) + bias, 1);
    // A mantissa that rounds up to a power of two carries into the exponent.
    int code =
        ((exponent - 1) << mantissa_bits) +
        static_cast<int>(std::nearbyint(std::ldexp(magnitude, bias + mantissa_bits - exponent)));
    if (code > largest) {
      if (!saturates && sign == 0x80 && infinity == 0) return nan;
      code = saturates || infinity == 0 ? largest : infinity;
    }
    const bool lacks_negative_zero = nan == 0x80;
    return std::signbit(value) && !(code == 0 && lacks_negative_zero) ? code | sign : code;
  }
};

FloatFormat format_of(ElementType type) {
  switch (type) {
    case ElementType::float8e4m3fn:
      return {0x80, 3, 7, 0x7e, 0x7f};
    case ElementType::float8e4m3fnuz:
      return {0x80, 3, 8, 0x7f, 0x80};
    case ElementType::float8e5m2:
      return {0x80, 2, 15, 0x7b, 0x7e, 0x7c};
    case ElementType::float8e5m2fnuz:
      return {0x80, 2, 16, 0x7f, 0x80};
    case ElementType::float4e2m1:
      return {0x8, 1, 1, 0x7, 0x8};
    default:
      decline({"it needs numbers, not a tensor of ", type});
  }
}

constexpr int kExponentBias = 127;
constexpr int kExponentNan = 255;

int encode_exponent(double value, const Narrowing& narrowing) {
  if (value != value) return kExponentNan;
  const double magnitude = std::fabs(value);
  const double bounded = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (bounded != magnitude && !narrowing.saturates) return kExponentNan;
  const int exponent = std::ilogb(bounded);
  const double mantissa = std::ldexp(bounded, -exponent);
  using enum Narrowing::Exponent;
  const bool rises =
      narrowing.exponent == up ? mantissa > 1 : narrowing.exponent == nearest && mantissa >= 1.5;
  return exponent + kExponentBias + (rises ? 1 : 0);
}

bool has_two_bits(ElementType type) {
  return type == ElementType::int2 || type == ElementType::uint2;
}

}  // namespace

bool has_rare_types() { return true; }

double read_rare_element(const TensorView& tensor, size_t index) {
  const size_t bits = std::min<size_t>(byte_size(tensor.type, 8), 8);
  const size_t each = 8 / bits;
  const int code = tensor.as<uint8_t>()[index / each] >> (index % each * bits) & ((1 << bits) - 1);
  if (has_two_bits(tensor.type)) return tensor.type == ElementType::int2 ? (code ^ 2) - 2 : code;
  if (tensor.type != ElementType::float8e8m0) return format_of(tensor.type).decode(code);
  return code == kExponentNan ? kNan : std::ldexp(1, code - kExponentBias);
}

void write_rare_element(double value, const TensorView& tensor, size_t index,
                        const Narrowing& narrowing) {
  int code = 0;
  if (has_two_bits(tensor.type)) {
    const int lowest = tensor.type == ElementType::int2 ? -2 : 0;
    if (value > lowest - 1 && value < lowest + 4) code = static_cast<int>(value) & 3;
  } else if (tensor.type == ElementType::float8e8m0) {
    code = encode_exponent(value, narrowing);
  } else {
    code = format_of(tensor.type).encode(value, narrowing.saturates);
  }
  const size_t bits = byte_size(tensor.type, 8);
  const size_t each = 8 / bits;
  uint8_t& byte = tensor.as<uint8_t>()[index / each];
  byte = static_cast<uint8_t>(index % each == 0 ? code : byte | code << (index % each * bits));
}

}  // namespace twinfer::engine
