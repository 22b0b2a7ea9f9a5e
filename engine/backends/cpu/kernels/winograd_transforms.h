// Winograd's transforms along one axis, vectorised across channels. The positions here are those of
// winograd_points.h, with the point 0.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"
#include "engine/backends/cpu/kernels/winograd_points.h"

namespace twinfer::engine::kernels {

/// `d[0] c[0] + d[2] c[1] + d[4] c[2]` and so on, up to c[kDegree], which is 1.
template <class V, size_t kDegree>
[[gnu::always_inline]] inline Float<V> every_other(const double* c, const Float<V>* d) {
  Float<V> sum = d[2 * kDegree];
  for (size_t i = kDegree; i-- > 0;) {
    sum =
        c[i] == -1 ? sum - d[2 * i] : V::mul_add(V::splat(static_cast<float>(c[i])), d[2 * i], sum);
  }
  return sum;
}

/// `2 kPairs + 2` pixels to as many positions. Only the first position needs the first pixel.
template <class V, size_t kPairs>
[[gnu::always_inline]] inline void to_positions(const Float<V>* d, Float<V>* out) {
  constexpr const WinogradPoints& kPoints = kWinogradPoints[kPairs - 1];
  out[0] = every_other<V, kPairs>(kPoints.all, d);
#pragma GCC unroll 3
  for (size_t pair = 0; pair < kPairs; ++pair) {
    const auto point = static_cast<float>(kPoints.positive[pair]);
    const Float<V> odd = every_other<V, kPairs - 1>(kPoints.others[pair], d + 1);
    const Float<V> even = every_other<V, kPairs - 1>(kPoints.others[pair], d + 2);
    const Float<V> scaled = point == 1 ? odd : point * odd;
    out[2 * pair + 1] = even + scaled;
    out[2 * pair + 2] = even - scaled;
  }
  out[2 * kPairs + 1] = every_other<V, kPairs>(kPoints.all, d + 1);
}

/// `2 kPairs + 2` positions to `kPixels` pixels.
template <class V, size_t kPairs, size_t kPixels>
[[gnu::always_inline]] inline void to_pixels(const Float<V>* m, Float<V>* out) {
  constexpr const WinogradPoints& kPoints = kWinogradPoints[kPairs - 1];
#pragma GCC unroll 3
  for (size_t pair = 0; pair < kPairs; ++pair) {
    const Float<V> terms[] = {m[2 * pair + 1] + m[2 * pair + 2], m[2 * pair + 1] - m[2 * pair + 2]};
    float power = 1;
#pragma GCC unroll 6
    for (size_t i = 0; i < kPixels; ++i, power *= static_cast<float>(kPoints.positive[pair])) {
      const Float<V> term = terms[i % 2];
      if (pair == 0 && i != 0 && i != kPixels - 1) {
        out[i] = power == 1 ? term : power * term;
        continue;
      }
      const Float<V> sum = pair > 0 ? out[i] : i == 0 ? m[0] : m[2 * kPairs + 1];
      out[i] = power == 1 ? sum + term : V::mul_add(V::splat(power), term, sum);
    }
  }
}

/// 3 taps to the positions. Each is the taps' polynomial at a point, over the product of that
/// point's distances from the others.
template <class V, size_t kPairs>
[[gnu::always_inline]] inline void taps_to_positions(const Float<V>* w, Float<V>* out) {
  constexpr const WinogradPoints& kPoints = kWinogradPoints[kPairs - 1];
  out[0] = w[0] / static_cast<float>(kPoints.all[0]);
  for (size_t pair = 0; pair < kPairs; ++pair) {
    const auto point = static_cast<float>(kPoints.positive[pair]);
    const auto divisor = static_cast<float>(2 * point * point * kPoints.distance[pair]);
    const Float<V> even = w[0] + point * point * w[2];
    out[2 * pair + 1] = (even + point * w[1]) / divisor;
    out[2 * pair + 2] = (even - point * w[1]) / divisor;
  }
  out[2 * kPairs + 1] = w[2];
}

}  // namespace twinfer::engine::kernels
