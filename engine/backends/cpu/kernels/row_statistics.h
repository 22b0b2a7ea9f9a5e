// Reductions, softmax and normalization along a row.
#pragma once

#include "engine/backends/cpu/kernels/elementwise.h"

namespace twinfer::engine::kernels {

template <class V, Binary kKind>
[[gnu::always_inline]] inline Float<V> identity_of() {
  return V::splat(kKind == Binary::add       ? 0
                  : kKind == Binary::maximum ? -__builtin_inff()
                                             : __builtin_inff());
}

/// Folds `term(part)` over a row. Element i goes to virtual lane i % 16 whatever the vector's
/// width, and the lanes fold in one order. `term` gives the identity in the lanes past a Partial's
/// end.
template <class V, Binary kKind = Binary::add, class Term>
[[gnu::always_inline]] inline float fold_of(size_t count, const Term& term) {
  constexpr size_t kVectors = kMostLanes / V::kLanes;
  Float<V> totals[kVectors];
  for (Float<V>& total : totals) total = identity_of<V, kKind>();
  size_t at = 0;
  for (; at + kMostLanes <= count; at += kMostLanes) {
    for (size_t v = 0; v < kVectors; ++v) {
      // A compiler that interleaves the terms has registers for only two.
      if (V::kVectorsAtOnce > 1 && v == 2) asm volatile("");
      totals[v] = value_of<V, kKind>(totals[v], term(Whole<V>{at + v * V::kLanes}));
    }
  }
  if (at < count) {
    Float<V> terms[kVectors];
#pragma GCC unroll 1
    for (size_t v = 0; v < kVectors; ++v, at += V::kLanes)
      terms[v] = at < count ? term(AnyPart<V>{at, count - at}) : identity_of<V, kKind>();
    for (size_t v = 0; v < kVectors; ++v) totals[v] = value_of<V, kKind>(totals[v], terms[v]);
  }
  for (size_t half = kVectors / 2; half > 0; half /= 2) {
    for (size_t v = 0; v < half; ++v) totals[v] = value_of<V, kKind>(totals[v], totals[v + half]);
  }
  return fold_lanes<V>(totals[0], [](Float<V> x, Float<V> y) { return value_of<V, kKind>(x, y); });
}

template <class V>
[[gnu::flatten]] float fold_row(Fold fold, const float* in, size_t count) {
  if (fold == Fold::sum) return fold_of<V>(count, [&](const auto& part) { return part.load(in); });
  if (fold == Fold::squares)
    return fold_of<V>(count, [&](const auto& part) { return part.load(in) * part.load(in); });
  const float sign = fold == Fold::maximum ? 1 : -1;
  const Float<V> fill = sign * identity_of<V, Binary::maximum>();
  return sign * fold_of<V, Binary::maximum>(
                    count, [&](const auto& part) { return sign * part.load(in, fill); });
}

template <class V>
[[gnu::flatten]] Exponentials exponentiate(const float* in, float scale, Broadcast mask, float* out,
                                           size_t count) {
  // The maximum passes over NaNs, and so does not depend on the order. They spread through the sum.
  const Float<V> lowest = V::splat(-__builtin_inff());
  const auto exponent = [&](const auto& part) {
    const Float<V> x = V::mul_add(part.load(in), V::splat(scale), load<V>(mask, part));
    part.store(out, x);
    return x;
  };
  Float<V> highs = lowest;
  size_t at = 0;
  for (; at + 2 * V::kLanes <= count; at += 2 * V::kLanes) {
    const Float<V> first = V::at_least(lowest, exponent(Whole<V>{at}));
    highs = V::at_least(highs, V::at_least(first, exponent(Whole<V>{at + V::kLanes})));
  }
#pragma GCC unroll 1
  for (; at < count; at += V::kLanes) {
    const AnyPart<V> part{at, count - at};
    highs = V::at_least(
        highs, lane_numbers<V>() < static_cast<float>(part.count) ? exponent(part) : lowest);
  }
  const float highest =
      fold_lanes<V>(highs, [](Float<V> x, Float<V> y) { return V::at_least(x, y); });

  return {highest, fold_of<V>(count, [&](const auto& part) {
            const Float<V> weight = decay<V>(part.load(out, lowest) - highest);
            part.store(out, weight);
            return weight;
          })};
}

template <class V>
[[gnu::flatten]] void normalize(const float* in, bool centers, float epsilon, Broadcast scale,
                                Broadcast bias, float* out, size_t count) {
  const auto size = static_cast<float>(count);
  const float mean =
      centers ? fold_of<V>(count, [&](const auto& part) { return part.load(in); }) / size : 0;
  const float squares = fold_of<V>(count, [&](const auto& part) {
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
