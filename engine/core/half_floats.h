// The two 16-bit storage formats. Narrowing rounds to nearest, ties to even.
#pragma once

#include <bit>
#include <cstdint>

namespace twinfer::engine {

enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

inline float to_float(Float16 half) {
  const auto bits = static_cast<uint32_t>(half);
  const uint32_t shifted = (bits & 0x7fff) << 13;
  // Scaling moves the exponent to float32's bias, and normalises subnormals on the way.
  const uint32_t magnitude =
      (bits & 0x7c00) == 0x7c00 ? shifted | 0x7f800000
                                : std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
  return std::bit_cast<float>(magnitude | (bits & 0x8000) << 16);
}

inline float to_float(BFloat16 half) {
  return std::bit_cast<float>(static_cast<uint32_t>(half) << 16);
}

/// Drops the low `count` bits, rounding to nearest even.
constexpr uint32_t round_off_bits(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

inline Float16 to_float16(float x) {
  if (x != x) return Float16{0x7e00};
  const auto bits = std::bit_cast<uint32_t>(x);
  const uint32_t sign = bits >> 16 & 0x8000;
  const auto magnitude = std::bit_cast<float>(bits & 0x7fffffff);
  if (magnitude >= 65520) return static_cast<Float16>(sign | 0x7c00);
  if (magnitude < 0x1p-14F) {
    // Next to 0.5, a float32 has the spacing of float16's subnormals.
    return static_cast<Float16>(sign | (std::bit_cast<uint32_t>(magnitude + 0.5F) & 0x7ff));
  }
  return static_cast<Float16>(sign | round_off_bits((bits & 0x7fffffff) - (112U << 23), 13));
}

inline BFloat16 to_bfloat16(float x) {
  if (x != x) return BFloat16{0x7fc0};
  return static_cast<BFloat16>(round_off_bits(std::bit_cast<uint32_t>(x), 16));
}

}  // namespace twinfer::engine
