// Between rows of bytes and vectors of floats.
#pragma once

#include "engine/backends/cpu/kernels/quantized_kernel_table.h"
#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V>
using Bits = typename V::Bits;

template <class V>
Float<V> as_floats(Bits<V> x) {
  return __builtin_bit_cast(Float<V>, x);
}

template <class V>
Bits<V> as_bits(Float<V> x) {
  return __builtin_bit_cast(Bits<V>, x);
}

/// Of signed integers.
template <class V>
Float<V> to_floats(Bits<V> x) {
  return __builtin_convertvector(__builtin_bit_cast(typename V::Int, x), Float<V>);
}

template <class V>
Bits<V> load_words(const void* from) {
  Bits<V> x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

template <class V>
void store_words(void* to, Bits<V> x) {
  __builtin_memcpy(to, &x, sizeof x);
}

/// A ByteCoding in registers.
template <class V>
class Decoder {
 public:
  explicit Decoder(const ByteCoding& coding)
      : pattern_(Bits<V>{} + (0x4B000000U | coding.flip)),
        origin_(V::splat(0x1p23F + static_cast<float>(coding.zero_point))),
        scale_(V::splat(coding.scale)) {}

  /// One operation both flips a byte and makes it the float 2^23 + byte.
  [[nodiscard]] Float<V> centered(Bits<V> bytes) const {
    return as_floats<V>(bytes ^ pattern_) - origin_;
  }
  Float<V> operator()(Bits<V> bytes) const { return centered(bytes) * scale_; }

 private:
  Bits<V> pattern_;
  Float<V> origin_;
  Float<V> scale_;
};

/// A ByteRounding in registers.
template <class V>
class Rounder {
 public:
  explicit Rounder(const ByteRounding& rounding)
      : low_(V::splat(rounding.low)),
        high_(V::splat(rounding.high)),
        origin_(Bits<V>{} + static_cast<uint32_t>(0x4B400000 - rounding.zero_point)),
        flip_(Bits<V>{} + rounding.flip * 0x01010101U) {}

  /// Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
  Bits<V> operator()(Float<V> x) const {
    return as_bits<V>(V::at_most(V::at_least(low_, x), high_) + 0x1.8p23F) - origin_;
  }
  [[nodiscard]] Bits<V> flip() const { return flip_; }

 private:
  Float<V> low_;
  Float<V> high_;
  Bits<V> origin_;
  Bits<V> flip_;
};

template <class V>
Bits<V> load_bytes(const uint8_t* row, const Whole<V>& part) {
  return V::load_bytes(row + part.at);
}

template <class V>
Bits<V> load_bytes(const uint8_t* row, const Partial<V>& part) {
  return V::load_first_bytes(row + part.at, part.count);
}

/// Rounds what `compute` gives for each Whole or Partial of a row. Four vectors narrow to one.
template <class V, class Compute>
[[gnu::always_inline]] inline void write_bytes(uint8_t* out, size_t count, const Rounder<V>& round,
                                               const Compute& compute) {
  constexpr size_t kLanes = V::kLanes;
  size_t at = 0;
  for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
    const auto vector = [&](size_t i) { return round(compute(Whole<V>{at + i * kLanes})); };
    store_words<V>(out + at, V::narrow(vector(0), vector(1), vector(2), vector(3)) ^ round.flip());
  }
  for (; at + kLanes <= count; at += kLanes) {
    V::store_bytes(out + at, round(compute(Whole<V>{at})) ^ round.flip());
  }
  if (at < count) {
    V::store_first_bytes(out + at, count - at,
                         round(compute(Partial<V>{at, count - at})) ^ round.flip());
  }
}

}  // namespace twinfer::engine::kernels
