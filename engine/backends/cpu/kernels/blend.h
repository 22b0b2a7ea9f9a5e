// Weighted sums of runs of elements, under resizing, sampling and the transforms of weights.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V, size_t kVectors, class Part>
[[gnu::always_inline]] inline void blend_vectors(const float* in, const WeightedTap* tap,
                                                 const WeightedTap* end, float* out,
                                                 const Part& part) {
  Float<V> sums[kVectors] = {};
#pragma GCC unroll 1
  for (; tap != end; ++tap) {
    for (size_t v = 0; v < kVectors; ++v)
      sums[v] += part.load(in + tap->offset + v * V::kLanes) * tap->weight;
  }
  for (size_t v = 0; v < kVectors; ++v) part.store(out + v * V::kLanes, sums[v]);
}

template <class V>
[[gnu::flatten]] void blend(const Blend& arguments) {
  constexpr size_t kVectors = 4;
  const Blend b = arguments;
  const WeightedTap* first = b.taps + b.first_tap;
  float* out = b.out;
  if (b.length == 1) {
    for (size_t i = 0; i < b.outputs; ++i, out += b.out_stride) {
      float sum = 0;
#pragma GCC unroll 1
      for (const WeightedTap* end = b.taps + b.ends[i]; first != end; ++first)
        sum += b.in[first->offset] * first->weight;
      *out = sum;
    }
    return;
  }
  for (size_t i = 0; i < b.outputs; ++i, out += b.out_stride) {
    const WeightedTap* const end = b.taps + b.ends[i];
    size_t at = 0;
    for (; at + kVectors * V::kLanes <= b.length; at += kVectors * V::kLanes)
      blend_vectors<V, kVectors>(b.in, first, end, out, Whole<V>{at});
    if (b.length < V::kLanes) {
      blend_vectors<V, 1>(b.in, first, end, out, Partial<V>{0, b.length});
    } else {
      for (; at < b.length; at += V::kLanes)
        blend_vectors<V, 1>(b.in, first, end, out, Whole<V>{overlapping<V>(at, b.length)});
    }
    first = end;
  }
}

}  // namespace twinfer::engine::kernels
