// The transforms of Winograd's algorithm along rows alone.
#pragma once

#include "engine/backends/cpu/kernels/winograd_transforms.h"

namespace twinfer::engine::kernels {

template <class V, size_t kPairs>
[[gnu::flatten]] void row_winograd_input(const WinogradTiles& arguments, const float* pixels,
                                         size_t pixel_stride, float* out) {
  constexpr size_t kPatch = 2 * kPairs + 2;
  const WinogradTiles t = arguments;
  const size_t step = t.dilation * pixel_stride;
  const size_t last = t.channels > V::kLanes ? t.channels - V::kLanes : 0;
  for (size_t group = 0; group < t.groups; ++group, pixels += kRowTile * step) {
    for (size_t tile = 0; tile < t.dilation; ++tile, out += t.tile_stride) {
      for (size_t next = 0; next < t.channels; next += V::kLanes) {
        const size_t at = next < last ? next : last;
        const float* from = pixels + tile * pixel_stride + at;
        Float<V> d[kPatch];
        d[0] = V::load(from);
        if (t.has_zero) from += step;
        for (size_t i = 1; i < kPatch; ++i) d[i] = V::load(from + (i - 1) * step);
        Float<V> positions[kPatch];
        to_positions<V, kPairs>(d, positions);
        float* to = out + at;
        if (t.has_zero) {
          V::store(to, positions[0]);
          to += t.position_stride;
        }
        for (size_t i = 1; i < kPatch; ++i)
          V::store(to + (i - 1) * t.position_stride, positions[i]);
      }
    }
  }
}

template <class V, size_t kPairs>
[[gnu::flatten]] void row_winograd_output(const WinogradTiles& arguments, const float* products,
                                          const float* bias, const Finish& last_steps, size_t width,
                                          float* out) {
  constexpr size_t kPatch = 2 * kPairs + 2;
  const WinogradTiles t = arguments;
  const Finish finish = last_steps;
  const size_t last = t.channels > V::kLanes ? t.channels - V::kLanes : 0;
  for (size_t group = 0; group < t.groups; ++group) {
    for (size_t tile = 0; tile < t.dilation; ++tile, products += t.tile_stride) {
      const size_t left = group * kRowTile * t.dilation + tile;
      for (size_t next = 0; next < t.channels; next += V::kLanes) {
        const size_t at = next < last ? next : last;
        const float* from = products + at;
        Float<V> m[kPatch];
        m[0] = t.has_zero ? V::load(from) : Float<V>{};
        if (t.has_zero) from += t.position_stride;
        for (size_t i = 1; i < kPatch; ++i) m[i] = V::load(from + (i - 1) * t.position_stride);
        Float<V> y[kRowTile];
        to_pixels<V, kPairs, kRowTile>(m, y);
        for (Float<V>& sum : y) sum += V::load(bias + at);
        if (t.channels >= V::kLanes && left + (kRowTile - 1) * t.dilation < width) {
          for (size_t i = 0; i < kRowTile; ++i) {
            finish_and_store<V>(y[i], finish, out, (left + i * t.dilation) * t.channels,
                                Whole<V>{at});
          }
          continue;
        }
        float sums[kRowTile * V::kLanes];
        for (size_t i = 0; i < kRowTile; ++i) V::store(sums + i * V::kLanes, y[i]);
#pragma GCC unroll 1
        for (size_t i = 0, x = left; i < kRowTile && x < width; ++i, x += t.dilation) {
          finish_and_store<V>(V::load(sums + i * V::kLanes), finish, out, x * t.channels,
                              AnyPart<V>{at, t.channels});
        }
      }
    }
  }
}

}  // namespace twinfer::engine::kernels
