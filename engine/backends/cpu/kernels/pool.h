// Pooling, vectorised across channels.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

/// Pools `kVectors` vectors from `part` on at once, so that their dependency chains overlap.
template <class V, bool kAverages, size_t kVectors, class Part>
void pool_vectors(const PoolWindow& window, const Part& part) {
  const Float<V> start = kAverages ? Float<V>{} : V::splat(-__builtin_inff());
  const auto combine = [](Float<V> total, Float<V> x) {
    return kAverages ? total + x : V::at_least(total, x);
  };
  Float<V> totals[kVectors];
  for (Float<V>& total : totals) total = start;
  for (size_t plane = 0; plane < window.planes; ++plane) {
    for (size_t y = 0; y < window.rows; ++y) {
      // Summing each row first keeps the error of a whole image small.
      Float<V> row[kVectors];
      for (Float<V>& total : row) total = start;
#pragma GCC unroll 1
      for (size_t x = 0; x < window.columns; ++x) {
        const float* pixel = window.input + plane * window.plane_stride + y * window.row_stride +
                             x * window.column_stride;
        for (size_t v = 0; v < kVectors; ++v)
          row[v] = combine(row[v], part.load(pixel + v * V::kLanes));
      }
      for (size_t v = 0; v < kVectors; ++v) totals[v] = combine(totals[v], row[v]);
    }
  }
  for (size_t v = 0; v < kVectors; ++v) {
    part.store(window.out + v * V::kLanes, kAverages ? totals[v] / window.divisor : totals[v]);
  }
}

template <class V, bool kAverages>
void pool(const PoolWindow& window) {
  constexpr size_t kVectors = 4;
  size_t at = 0;
  for (; at + kVectors * V::kLanes <= window.channels; at += kVectors * V::kLanes) {
    pool_vectors<V, kAverages, kVectors>(window, Whole<V>{at});
  }
  for_each_vector<V>(
      window.channels, [&](const auto& part) { pool_vectors<V, kAverages, 1>(window, part); }, at);
}

}  // namespace twinfer::engine::kernels
