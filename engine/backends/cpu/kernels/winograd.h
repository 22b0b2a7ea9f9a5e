// Winograd's transforms, vectorised across channels.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"
#include "engine/backends/cpu/kernels/winograd_points.h"

namespace twinfer::engine::kernels {

/// Along one axis: `kTile + 2` pixels to as many positions, in the order of winograd_points.h.
template <class V, size_t kTile>
[[gnu::always_inline]] inline void to_positions(const Float<V>* d, Float<V>* out) {
  if constexpr (kTile == 2) {
    out[0] = d[2] - d[0];
    out[1] = d[2] + d[1];
    out[2] = d[2] - d[1];
    out[3] = d[3] - d[1];
  } else {
    constexpr float kA = kWinogradInner;
    constexpr float kB = kWinogradOuter;
    const auto plus = [](Float<V> sum, float factor, Float<V> x) {
      return V::mul_add(V::splat(factor), x, sum);
    };
    out[0] = plus(plus(d[4], -(kA * kA + kB * kB), d[2]), kA * kA * kB * kB, d[0]);
    out[5] = plus(plus(d[5], -(kA * kA + kB * kB), d[3]), kA * kA * kB * kB, d[1]);
    const Float<V> inner_even = plus(d[4], -kB * kB, d[2]);
    const Float<V> inner_odd = kA * plus(d[3], -kB * kB, d[1]);
    out[1] = inner_even + inner_odd;
    out[2] = inner_even - inner_odd;
    const Float<V> outer_even = plus(d[4], -kA * kA, d[2]);
    const Float<V> outer_odd = kB * plus(d[3], -kA * kA, d[1]);
    out[3] = outer_even + outer_odd;
    out[4] = outer_even - outer_odd;
  }
}

/// Along one axis: `kTile + 2` positions to `kTile` pixels.
template <class V, size_t kTile>
[[gnu::always_inline]] inline void to_pixels(const Float<V>* m, Float<V>* out) {
  const Float<V> inner_sum = m[1] + m[2];
  const Float<V> inner_difference = m[1] - m[2];
  if constexpr (kTile == 2) {
    out[0] = m[0] + inner_sum;
    out[1] = inner_difference + m[3];
  } else {
    constexpr float kA = kWinogradInner;
    constexpr float kB = kWinogradOuter;
    const Float<V> outer_sum = m[3] + m[4];
    const Float<V> outer_difference = m[3] - m[4];
    out[0] = m[0] + inner_sum + outer_sum;
    out[1] = V::mul_add(V::splat(kA), inner_difference, kB * outer_difference);
    out[2] = V::mul_add(V::splat(kA * kA), inner_sum, kB * kB * outer_sum);
    out[3] = V::mul_add(V::splat(kA * kA * kA), inner_difference,
                        V::mul_add(V::splat(kB * kB * kB), outer_difference, m[5]));
  }
}

/// Along one axis: 3 taps to the positions. Each is the taps' polynomial at a point, over the
/// product of that point's distances from the others.
template <class V, size_t kTile>
[[gnu::always_inline]] inline void taps_to_positions(const Float<V>* w, Float<V>* out) {
  const auto at_both_signs = [&](float point, float divisor, Float<V>* pair) {
    const Float<V> even = w[0] + point * point * w[2];
    pair[0] = (even + point * w[1]) / divisor;
    pair[1] = (even - point * w[1]) / divisor;
  };
  if constexpr (kTile == 2) {
    out[0] = -w[0];
    at_both_signs(1, 2, out + 1);
  } else {
    constexpr float kInner = kWinogradInner * kWinogradInner;
    constexpr float kOuter = kWinogradOuter * kWinogradOuter;
    out[0] = w[0] / (kInner * kOuter);
    at_both_signs(kWinogradInner, 2 * kInner * (kInner - kOuter), out + 1);
    at_both_signs(kWinogradOuter, 2 * kOuter * (kOuter - kInner), out + 3);
  }
  out[kTile + 1] = w[2];
}

template <class V, size_t kTile>
void winograd_weights(const float* taps, size_t columns, float* out, size_t position_stride) {
  constexpr size_t kPatch = kTile + 2;
  for (size_t at = 0; at < columns; at += V::kLanes) {
    Float<V> halfway[kPatch][3];  // [row of positions][column of taps]
    Float<V> from[3];
    Float<V> to[kPatch];
#pragma GCC unroll 1
    for (size_t x = 0; x < 3; ++x) {
      for (size_t y = 0; y < 3; ++y) from[y] = V::load(taps + (y * 3 + x) * columns + at);
      taps_to_positions<V, kTile>(from, to);
      for (size_t y = 0; y < kPatch; ++y) halfway[y][x] = to[y];
    }
#pragma GCC unroll 1
    for (size_t y = 0; y < kPatch; ++y) {
      taps_to_positions<V, kTile>(halfway[y], to);
      for (size_t x = 0; x < kPatch; ++x)
        V::store(out + (y * kPatch + x) * position_stride + at, to[x]);
    }
  }
}

template <class V, size_t kTile>
bool winograd_input(const float* const* pixels, size_t channels, float* out,
                    size_t position_stride) {
  constexpr size_t kPatch = kTile + 2;
  // Zero, or NaN once the square of a position has overflowed. Between them, the four corners have
  // every pixel. Large equal pixels can cancel there, but not in the second position.
  Float<V> alarm{};
  const auto probe = [&](Float<V> position) { alarm += position * position * 0.F; };
  for (size_t next = 0; next < channels; next += V::kLanes) {
    const Whole<V> part{overlapping<V>(next, channels)};
    Float<V> halfway[kPatch][kPatch];  // [column of positions][row of pixels]
    Float<V> from[kPatch];
    Float<V> to[kPatch];
    for (size_t y = 0; y < kPatch; ++y) {
      for (size_t x = 0; x < kPatch; ++x) from[x] = part.load(pixels[y * kPatch + x]);
      to_positions<V, kTile>(from, to);
      for (size_t x = 0; x < kPatch; ++x) halfway[x][y] = to[x];
    }
    for (size_t x = 0; x < kPatch; ++x) {
      to_positions<V, kTile>(halfway[x], to);
      for (size_t y = 0; y < kPatch; ++y)
        part.store(out + (y * kPatch + x) * position_stride, to[y]);
      if (x == 1) probe(to[1]);
      if (x != 0 && x != kPatch - 1) continue;
      probe(to[0]);
      probe(to[kPatch - 1]);
    }
  }
  float sum = 0;
  for (size_t lane = 0; lane < V::kLanes; ++lane) sum += alarm[lane];
  return sum == 0;
}

template <class V, size_t kTile>
void winograd_output(const WinogradOutput& arguments) {
  constexpr size_t kPatch = kTile + 2;
  const WinogradOutput tile = arguments;
  for (size_t next = 0; next < tile.channels; next += V::kLanes) {
    const Whole<V> part{overlapping<V>(next, tile.channels)};
    Float<V> halfway[kTile][kPatch];  // [row of pixels][column of positions]
    Float<V> from[kPatch];
    Float<V> to[kTile];
    for (size_t x = 0; x < kPatch; ++x) {
      for (size_t y = 0; y < kPatch; ++y) {
        from[y] = part.load(tile.products + (y * kPatch + x) * tile.position_stride);
      }
      to_pixels<V, kTile>(from, to);
      for (size_t y = 0; y < kTile; ++y) halfway[y][x] = to[y];
    }
    const Float<V> bias = part.load(tile.bias);
    for (size_t y = 0; y < tile.rows; ++y) {
      to_pixels<V, kTile>(halfway[y], to);
      for (size_t x = 0; x < kTile; ++x) {
        if (x == tile.columns) break;
        finish_and_store<V>(to[x] + bias, tile.finish, tile.out,
                            y * tile.out_row_stride + x * tile.channels, part);
      }
    }
  }
}

}  // namespace twinfer::engine::kernels
