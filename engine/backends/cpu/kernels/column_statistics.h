// Reductions and softmax down columns. They vectorise across the columns, and take the rows in
// order.
#pragma once

#include "engine/backends/cpu/kernels/row_statistics.h"

namespace twinfer::engine::kernels {

/// Even and odd rows have totals of their own, so that two operations are under way at once.
template <class V, Binary kKind, class Part, class Term>
[[gnu::always_inline]] inline Float<V> fold_down(const Columns& c, const Part& part,
                                                 const Term& term) {
  Float<V> even = identity_of<V, kKind>();
  Float<V> odd = even;
#pragma GCC unroll 1
  for (size_t row = 0; row < c.rows; ++row) {
    const Float<V> total = value_of<V, kKind>(even, term(part.load(c.in + row * c.stride)));
    even = odd;
    odd = total;
  }
  return value_of<V, kKind>(even, odd);
}

template <class V>
[[gnu::flatten]] void fold_columns(Fold fold, const Columns& arguments) {
  const Columns c = arguments;
  const float sign = fold == Fold::minimum ? -1 : 1;
  for_each_vector<V>(c.count, [&](const auto& part) {
    if (fold == Fold::sum)
      return part.store(c.out, fold_down<V, Binary::add>(c, part, [](Float<V> x) { return x; }));
    if (fold == Fold::squares) {
      const Float<V> center = part.load(c.out);
      const auto square = [&](Float<V> x) { return (x - center) * (x - center); };
      return part.store(c.out, fold_down<V, Binary::add>(c, part, square));
    }
    const auto signed_term = [&](Float<V> x) { return sign * x; };
    part.store(c.out, sign * fold_down<V, Binary::maximum>(c, part, signed_term));
  });
}

template <class V>
[[gnu::flatten]] void find_in_columns(const Columns& arguments, float sign, bool finds_last) {
  const Columns c = arguments;
  for (size_t at = 0; at < c.count; at += V::kLanes) {
    const AnyPart<V> part{at, c.count - at};
    Float<V> best = sign * part.load(c.in);
    Float<V> place{};
    for (size_t row = 1; row < c.rows; ++row) {
      const Float<V> x = sign * part.load(c.in + row * c.stride);
      place = (finds_last ? best <= x : best < x) ? V::splat(static_cast<float>(row)) : place;
      best = V::at_least(best, x);
    }
    part.store(c.out, place);
  }
}

template <class V>
[[gnu::flatten]] void softmax_columns(const Columns& arguments, bool as_logarithm) {
  const Columns c = arguments;
  const size_t end = c.rows * c.stride;
  for (size_t at = 0; at < c.count; at += V::kLanes) {
    const AnyPart<V> part{at, c.count - at};
    Float<V> highest = V::splat(-__builtin_inff());
    for (size_t row = 0; row < end; row += c.stride)
      highest = V::at_least(highest, part.load(c.in + row));
    // The sum less 1, whose digits a logarithm near zero needs.
    Float<V> excess{};
    Float<V> tops = V::splat(-1);
    for (size_t row = 0; row < end; row += c.stride) {
      const Float<V> x = part.load(c.in + row) - highest;
      const Float<V> weight = decay<V>(x);
      part.store(c.out + row, as_logarithm ? x : weight);
      excess += x == 0 ? Float<V>{} : weight;
      tops += x == 0 ? weight : Float<V>{};
    }
    excess += tops;
    const Float<V> factor = as_logarithm ? V::splat(1) : 1 / (1 + excess);
    Float<V> logarithm{};
    if (as_logarithm) logarithm = excess < 1 ? log1p_near_zero<V>(excess) : log<V>(1 + excess);
    for (size_t row = 0; row < end; row += c.stride)
      part.store(c.out + row, part.load(c.out + row) * factor - logarithm);
  }
}

}  // namespace twinfer::engine::kernels
