// The products of one token's attention. They wait for memory, so they read several panels in
// turns.
#pragma once

#include "engine/backends/cpu/kernels/decoder_kernel_table.h"
#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

/// Goes on with some sums, from `first` to `end` along the depth.
template <class V, bool kFuses, size_t kRows, size_t kVectors, class Weight>
[[gnu::always_inline]] inline void continue_sums(const float* const* rows, const Weight* weights,
                                                 size_t width, size_t first, size_t end,
                                                 float* sums) {
  Float<V> held[kRows][kVectors];
  for (size_t r = 0; r < kRows; ++r) {
    for (size_t v = 0; v < kVectors; ++v) held[r][v] = V::load(sums + r * width + v * V::kLanes);
  }
  weights += first * width;
  for (size_t k = first; k < end; ++k, weights += width) {
    V::prefetch_once(reinterpret_cast<uintptr_t>(weights) + 1024);
    for (size_t v = 0; v < kVectors; ++v) {
      Float<V> w;
      if constexpr (sizeof(Weight) == 2) {
        w = V::load_float16(weights + v * V::kLanes);
      } else {
        w = V::load(weights + v * V::kLanes);
      }
      for (size_t r = 0; r < kRows; ++r) {
        const Float<V> x = V::splat(rows[r][k]);
        held[r][v] = kFuses ? V::mul_add(x, w, held[r][v]) : x * w + held[r][v];
      }
    }
  }
  for (size_t r = 0; r < kRows; ++r) {
    for (size_t v = 0; v < kVectors; ++v) V::store(sums + r * width + v * V::kLanes, held[r][v]);
  }
}

template <class V, bool kFuses, size_t kRows, class Weight>
[[gnu::flatten]] void few_rows_as(const FewRows& g, size_t top) {
  constexpr size_t kStepsInATurn = 8;
  float sums[kMemoryStreams][kRows * kMostTileVectors * V::kLanes];
  const float* rows[kRows];
  for (size_t r = 0; r < kRows; ++r) rows[r] = g.rows[top + r] + g.offset;
  for (size_t i = 0; i < g.panel_count; ++i) {
    for (size_t at = 0; at < kRows * g.panels[i].width; at += V::kLanes)
      V::store(sums[i] + at, V::splat(g.adds ? -0.F : 0.F));
  }
  for (size_t first = 0; first < g.depth; first += kStepsInATurn) {
    const size_t end = first + kStepsInATurn < g.depth ? first + kStepsInATurn : g.depth;
    for (size_t i = 0; i < g.panel_count; ++i) {
      const auto* weights = static_cast<const Weight*>(g.panels[i].weights);
      const size_t width = g.panels[i].width;
      size_t at = 0;
      for (; at + 2 * V::kLanes <= width; at += 2 * V::kLanes)
        continue_sums<V, kFuses, kRows, 2>(rows, weights + at, width, first, end, sums[i] + at);
      if (at < width)
        continue_sums<V, kFuses, kRows, 1>(rows, weights + at, width, first, end, sums[i] + at);
    }
  }
  for (size_t i = 0; i < g.panel_count; ++i) {
    const size_t width = g.panels[i].width;
#pragma GCC unroll 1
    for (size_t r = 0; r < kRows; ++r) {
      float* out = g.panels[i].out + (top + r) * g.out_stride;
      for (size_t at = 0; at < width; at += V::kLanes) {
        const Float<V> sum = V::load(sums[i] + r * width + at);
        V::store(out + at, g.adds ? sum + V::load(out + at) : sum);
      }
    }
  }
}

template <class V, bool kFuses, class Weight>
void few_rows_of(const FewRows& g) {
  size_t top = 0;
  for (; top + 4 <= g.row_count; top += 4) few_rows_as<V, kFuses, 4, Weight>(g, top);
  if (g.row_count - top == 3) few_rows_as<V, kFuses, 3, Weight>(g, top);
  if (g.row_count - top == 2) few_rows_as<V, kFuses, 2, Weight>(g, top);
  if (g.row_count - top == 1) few_rows_as<V, kFuses, 1, Weight>(g, top);
}

template <class V, bool kFuses>
void few_rows(const FewRows& g) {
  (g.are_float16 ? few_rows_of<V, kFuses, uint16_t> : few_rows_of<V, kFuses, float>)(g);
}

}  // namespace twinfer::engine::kernels
