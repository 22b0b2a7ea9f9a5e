// Winograd's F(4x4, 3x3) in integers, at the points 0, 1, -1, 2, -2 and infinity. A transformed
// pixel is at most 100 times a pixel, so it fits in 16 bits. The divisions are put off to the end,
// where a sum is 576 times too large, modulo 2^32.
#pragma once

#include "engine/backends/cpu/kernels/integer_gemm.h"

namespace twinfer::engine::kernels {

template <class P, class Words>
[[gnu::always_inline]] inline void words_to_positions(const Words* d, Words* out) {
  const Words even[] = {d[4] - (d[2] << 2), d[4] - d[2]};
  const Words odd[] = {d[3] - (d[1] << 2), d[3] - d[1]};
  out[0] = ((d[0] - d[2]) << 2) + even[1];
  out[1] = even[0] + odd[0];
  out[2] = even[0] - odd[0];
  out[3] = even[1] + (odd[1] << 1);
  out[4] = even[1] - (odd[1] << 1);
  out[5] = d[5] - d[3] - (odd[1] << 2);
}

template <class P>
void integer_winograd_input(const uint8_t* const* pixels, size_t channels, const ByteCoding& coding,
                            int16_t* out, size_t position_stride) {
  constexpr size_t kCount = 2 * P::Vector::kLanes;
  using Words = typename Lanes<uint16_t, kCount>::Type;
  const Words flip = Words{} + static_cast<uint16_t>(coding.flip);
  const Words zero_point = Words{} + static_cast<uint16_t>(coding.zero_point);
  for (size_t next = 0; next < channels; next += kCount) {
    const size_t at = next + kCount <= channels ? next : channels - kCount;
    Words halfway[kIntegerPatch][kIntegerPatch];  // [column of positions][row of pixels]
    Words from[kIntegerPatch];
    Words to[kIntegerPatch];
#pragma GCC unroll 1
    for (size_t y = 0; y < kIntegerPatch; ++y) {
      for (size_t x = 0; x < kIntegerPatch; ++x) {
        const auto bytes = P::load_widened(pixels[y * kIntegerPatch + x] + at);
        from[x] = (__builtin_bit_cast(Words, bytes) ^ flip) - zero_point;
      }
      words_to_positions<P>(from, to);
      for (size_t x = 0; x < kIntegerPatch; ++x) halfway[x][y] = to[x];
    }
#pragma GCC unroll 1
    for (size_t x = 0; x < kIntegerPatch; ++x) {
      words_to_positions<P>(halfway[x], to);
      for (size_t y = 0; y < kIntegerPatch; ++y) {
        __builtin_memcpy(out + (y * kIntegerPatch + x) * position_stride + at, &to[y],
                         sizeof(Words));
      }
    }
  }
}

/// Gives 24 times each pixel.
template <class V>
[[gnu::always_inline]] inline void sums_to_pixels(const Bits<V>* m, Bits<V>* out) {
  const Bits<V> near[] = {(m[1] + m[2]) << 2, (m[1] - m[2]) << 2};
  const Bits<V> far[] = {m[3] + m[4], m[3] - m[4]};
  out[0] = m[0] + far[0] - near[0];
  out[1] = (far[1] << 1) - near[1];
  out[2] = (far[0] << 2) - near[0];
  out[3] = (((far[1] << 1) + m[5]) << 2) - near[1];
}

template <class V>
void integer_winograd_output(const int32_t* products, size_t position_stride, const int32_t* bias,
                             size_t columns, int32_t* out) {
  constexpr uint32_t kInverseOfNine = 0x38e38e39;
  for (size_t at = 0; at < columns; at += V::kLanes) {
    Bits<V> halfway[kIntegerTile][kIntegerPatch];  // [row of pixels][column of positions]
    Bits<V> from[kIntegerPatch];
    Bits<V> to[kIntegerTile];
#pragma GCC unroll 1
    for (size_t x = 0; x < kIntegerPatch; ++x) {
      for (size_t y = 0; y < kIntegerPatch; ++y)
        from[y] = load_words<V>(products + (y * kIntegerPatch + x) * position_stride + at);
      sums_to_pixels<V>(from, to);
      for (size_t y = 0; y < kIntegerTile; ++y) halfway[y][x] = to[y];
    }
#pragma GCC unroll 1
    for (size_t y = 0; y < kIntegerTile; ++y) {
      sums_to_pixels<V>(halfway[y], to);
      for (size_t x = 0; x < kIntegerTile; ++x) {
        const auto sum = __builtin_bit_cast(typename V::Int, to[x] * kInverseOfNine) >> 6;
        store_words<V>(out + (y * kIntegerTile + x) * columns + at,
                       __builtin_bit_cast(Bits<V>, sum) + load_words<V>(bias + at));
      }
    }
  }
}

/// The products of `P`, whose inputs are words, with weights that are words too.
template <class P>
struct WithWordWeights : P {
  static constexpr size_t kWeightWidth = 2;  // NOLINT(bugprone-dynamic-static-initializers)
  static auto load_weights(const int8_t* from) { return load_words<typename P::Vector>(from); }
};

template <class P>
consteval IntegerWinogradKernels make_integer_winograd() {
  return {integer_winograd_input<P>, integer_gemm<WithWordWeights<P>, kWordTileRows, 2>,
          integer_winograd_output<typename P::Vector>};
}

}  // namespace twinfer::engine::kernels
