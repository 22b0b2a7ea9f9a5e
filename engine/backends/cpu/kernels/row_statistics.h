// Softmax and normalization, which sum along a row.
#pragma once

#include "engine/backends/cpu/kernels/vector_math.h"

namespace twinfer::engine::kernels {

/// The sum of `term(part)` over a row. Element i goes to virtual lane i % 16 whatever the vector's
/// width, and the lanes fold in one order. `term` gives +0 in the lanes past a Partial's end.
template <class V, class Term>
[[gnu::always_inline]] inline float sum_of(size_t count, const Term& term) {
  constexpr size_t kVectors = kMostLanes / V::kLanes;
  Float<V> sums[kVectors] = {};
  size_t at = 0;
  for (; at + kMostLanes <= count; at += kMostLanes) {
    for (size_t v = 0; v < kVectors; ++v) sums[v] += term(Whole<V>{at + v * V::kLanes});
  }
  float lanes[kMostLanes];
  for (size_t v = 0; v < kVectors; ++v) V::store(lanes + v * V::kLanes, sums[v]);
  for_each_vector<V>(
      count,
      [&](const auto& part) {
        float* place = lanes + (part.at - at);
        V::store(place, V::load(place) + term(part));
      },
      at);
  for (size_t half = kMostLanes / 2; half > 0; half /= 2) {
    for (size_t lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
}

template <class V>
[[gnu::flatten]] void softmax(const float* in, float scale, Broadcast mask, float* out,
                              size_t count) {
  const Float<V> lowest = V::splat(-__builtin_inff());
  for_each_vector<V>(count, [&](const auto& part) {
    part.store(out, V::mul_add(part.load(in), V::splat(scale), load<V>(mask, part)));
  });

  // The maximum passes over NaNs, and so does not depend on the order. They spread through the sum.
  Float<V> highs = lowest;
  for_each_vector<V>(count,
                     [&](const auto& part) { highs = V::at_least(highs, part.load(out, lowest)); });
  float highest = highs[0];
  for (size_t lane = 1; lane < V::kLanes; ++lane) {
    highest = highest < highs[lane] ? highs[lane] : highest;
  }

  const float inverse = 1 / sum_of<V>(count, [&](const auto& part) {
                          const Float<V> weight = decay<V>(part.load(out, lowest) - highest);
                          part.store(out, weight);
                          return weight;
                        });
  for_each_vector<V>(count, [&](const auto& part) { part.store(out, part.load(out) * inverse); });
}

template <class V>
[[gnu::flatten]] void normalize(const float* in, bool centers, float epsilon, Broadcast scale,
                                Broadcast bias, float* out, size_t count) {
  const auto size = static_cast<float>(count);
  const float mean =
      centers ? sum_of<V>(count, [&](const auto& part) { return part.load(in); }) / size : 0;
  const float squares = sum_of<V>(count, [&](const auto& part) {
    const Float<V> centered = part.load(in, V::splat(mean)) - mean;
    return centered * centered;
  });
  const float inverse = 1 / __builtin_sqrtf(squares / size + epsilon);
  for_each_vector<V>(count, [&](const auto& part) {
    const Float<V> standard = (part.load(in) - mean) * inverse;
    part.store(out, V::mul_add(standard, load<V>(scale, part), load<V>(bias, part)));
  });
}

}  // namespace twinfer::engine::kernels
