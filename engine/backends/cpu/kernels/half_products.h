// Half arithmetic: the rounding of rows, and an exact emulation of the product in float32.
#pragma once

#include "engine/backends/cpu/kernels/bytes.h"
#include "engine/backends/cpu/kernels/half_kernel_table.h"

namespace twinfer::engine::kernels {

template <class V>
[[gnu::flatten]] void round_rows(const HalfRows& arguments) {
  using Int = typename V::Int;
  constexpr uint32_t kLowestExponent = 1 + kHalfExponent + kHalfHeadroom;
  const HalfRows g = arguments;
  const float* const* taps = g.pointers;
  // Without their signs, floats have the order of their bits.
  const auto larger = [](Float<V> a, Float<V> b) {
    const Int x = __builtin_bit_cast(Int, a);
    const Int y = __builtin_bit_cast(Int, b);
    return __builtin_bit_cast(Float<V>, x > y ? x : y);
  };
  for (size_t row = 0; row < g.rows; ++row, taps += g.taps) {
    Float<V> most{};
    for (size_t tap = 0; tap < g.taps; ++tap) {
      for_each_vector<V>(g.tap_depth, [&](const auto& part) {
        most = larger(most, as_floats<V>(as_bits<V>(part.load(taps[tap])) & 0x7fffffff));
      });
    }
    const uint32_t found = __builtin_bit_cast(uint32_t, fold_lanes<V>(most, larger)) >> 23;
    const uint32_t exponent = found > kLowestExponent ? found : kLowestExponent;
    const auto factor = __builtin_bit_cast(float, (254 + kHalfExponent - exponent) << 23);
    g.scales[row] = __builtin_bit_cast(float, (exponent - kHalfExponent - kHalfHeadroom) << 23);

    uint16_t* to = g.out + row * g.out_stride;
    __builtin_memset(to + g.out_stride - kHalfLanes, 0, kHalfLanes * sizeof *to);
    for (size_t tap = 0; tap < g.taps; ++tap, to += g.tap_depth) {
      const float* const from = taps[tap];
      for_each_vector<V>(g.tap_depth, [&](const auto& part) {
        V::store_float16(to + part.at, part.load(from) * factor);
      });
    }
  }
}

/// `a + b` rounded to odd: a second, coarser rounding of that is the rounding of the exact sum.
template <class V, class Number, class Integer>
[[gnu::always_inline]] inline Number sum_to_odd(Number a, Number b) {
  const Number sum = a + b;
  const Number from_b = sum - a;
  const Number error = (a - (sum - from_b)) + (b - from_b);
  // Where the sum is not finite the error is NaN, and so on neither side.
  const Integer is_inexact = (error < 0) | (error > 0);
  const Integer is_too_large = is_inexact & ((error < 0) ^ (sum < 0));
  return __builtin_bit_cast(Number,
                            (__builtin_bit_cast(Integer, sum) + is_too_large) | (is_inexact & 1));
}

/// `a * b + c` with one rounding to float16, for float16 values whose result cannot overflow.
template <class V>
[[gnu::always_inline]] inline Float<V> half_mul_add(Float<V> a, Float<V> b, Float<V> c) {
  // The product is exact in float32.
  const Float<V> sum = sum_to_odd<V, Float<V>, typename V::Int>(a * b, c);
  const Float<V> octave = V::capped(
      V::floored(as_floats<V>(as_bits<V>(sum) & 0x7f800000), V::splat(0x1p-14F)), V::splat(65536));
  // Next to this, a float32 has the spacing of a float16 in that octave.
  const Float<V> shifter = octave * 0x1.8p13F;
  return sum + shifter - shifter;
}

template <class V>
[[gnu::noinline]] void emulate_half_tiles(const HalfTiles& g, size_t rows, size_t columns) {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t first = 0; first < g.depth; first += kHalfRun) {
      const size_t count = g.depth - first < kHalfRun ? g.depth - first : kHalfRun;
      float inputs[kHalfRun];
#pragma GCC unroll 1
      for (size_t k = 0; k < count; k += V::kLanes)
        V::store(inputs + k, V::load_float16(g.input + row * g.input_stride + first + k));
      float sums[kHalfTileVectors * kHalfLanes] = {};
#pragma GCC unroll 1
      for (size_t k = 0; k < count; ++k) {
        const uint16_t* weights = g.weights + (first + k) * columns;
#pragma GCC unroll 1
        for (size_t at = 0; at < columns; at += V::kLanes) {
          V::store(sums + at, half_mul_add<V>(V::splat(inputs[k]), V::load_float16(weights + at),
                                              V::load(sums + at)));
        }
      }
      float* totals = g.totals + row * g.total_stride;
#pragma GCC unroll 1
      for (size_t at = 0; at < columns; at += V::kLanes)
        V::store(totals + at, V::load(totals + at) + V::load(sums + at));
    }
  }
}

template <class V, size_t kIndex = 0>
consteval HalfKernels make_emulated_half_kernels(HalfKernels table = {}) noexcept {
  static_assert(V::kLanes <= kHalfLanes);
  if constexpr (kIndex == kHalfTileRows * kHalfTileVectors) {
    table.round_rows = round_rows<V>;
    return table;
  } else {
    table.gemm[kIndex / kHalfTileVectors][kIndex % kHalfTileVectors] = [](const HalfTiles& g) {
      emulate_half_tiles<V>(g, g.tiles * (kIndex / kHalfTileVectors + 1),
                            (kIndex % kHalfTileVectors + 1) * kHalfLanes);
    };
    return make_emulated_half_kernels<V, kIndex + 1>(table);
  }
}

}  // namespace twinfer::engine::kernels
