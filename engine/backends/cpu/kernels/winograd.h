// The transforms of Winograd's algorithm for 3x3 kernels, along both axes.
#pragma once

#include "engine/backends/cpu/kernels/winograd_transforms.h"

namespace twinfer::engine::kernels {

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
      taps_to_positions<V, kTile / 2>(from, to);
      for (size_t y = 0; y < kPatch; ++y) halfway[y][x] = to[y];
    }
#pragma GCC unroll 1
    for (size_t y = 0; y < kPatch; ++y) {
      taps_to_positions<V, kTile / 2>(halfway[y], to);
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
#pragma GCC unroll 1
    for (size_t y = 0; y < kPatch; ++y) {
      for (size_t x = 0; x < kPatch; ++x) from[x] = part.load(pixels[y * kPatch + x]);
      to_positions<V, kTile / 2>(from, to);
      for (size_t x = 0; x < kPatch; ++x) halfway[x][y] = to[x];
    }
#pragma GCC unroll 1
    for (size_t x = 0; x < kPatch; ++x) {
      to_positions<V, kTile / 2>(halfway[x], to);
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
#pragma GCC unroll 1
    for (size_t x = 0; x < kPatch; ++x) {
      for (size_t y = 0; y < kPatch; ++y) {
        from[y] = part.load(tile.products + (y * kPatch + x) * tile.position_stride);
      }
      to_pixels<V, kTile / 2, kTile>(from, to);
      for (size_t y = 0; y < kTile; ++y) halfway[y][x] = to[y];
    }
    const Float<V> bias = part.load(tile.bias);
#pragma GCC unroll 1
    for (size_t y = 0; y < tile.rows; ++y) {
      to_pixels<V, kTile / 2, kTile>(halfway[y], to);
      for (size_t x = 0; x < kTile; ++x) {
        if (x == tile.columns) break;
        finish_and_store<V>(to[x] + bias, tile.finish, tile.out,
                            y * tile.out_row_stride + x * tile.channels, part);
      }
    }
  }
}

template <class V, size_t kPairs>
consteval WinogradKernels winograd_kernels() {
  return {winograd_weights<V, 2 * kPairs>, winograd_input<V, 2 * kPairs>,
          winograd_output<V, 2 * kPairs>};
}

}  // namespace twinfer::engine::kernels
