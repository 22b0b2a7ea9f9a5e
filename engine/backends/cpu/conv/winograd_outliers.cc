#include "engine/backends/cpu/conv/winograd_outliers.h"

#include <algorithm>
#include <array>

#include "engine/backends/cpu/kernels/winograd_points.h"

namespace twinfer::engine {
namespace {

struct Term {
  size_t position;
  double factor;
};

/// Undoes the transform of weights along one axis: a tap is the sum of these two.
std::array<Term, 2> terms_of_tap(size_t tile, size_t tap) {
  constexpr double kInner = double{kWinogradInner} * kWinogradInner;
  constexpr double kOuter = double{kWinogradOuter} * kWinogradOuter;
  if (tap == 0) return {{{0, tile == 2 ? -1 : kInner * kOuter}, {0, 0}}};
  if (tap == 2) return {{{tile + 1, 1}, {0, 0}}};
  const double factor = tile == 2 ? 1 : kWinogradInner * (kInner - kOuter);
  return {{{1, factor}, {2, -factor}}};
}

}  // namespace

void WinogradWeights::add_outlier_terms(const float* pixel, size_t tap_row, size_t tap_column,
                                        float* sums) const {
  const auto is_nan = [](float x) { return x != x; };
  if (std::any_of(pixel, pixel + depth, is_nan)) std::fill_n(sums, filters, NAN);
  const std::array<Term, 2> rows = terms_of_tap(tile, tap_row);
  const std::array<Term, 2> columns = terms_of_tap(tile, tap_column);
  // The layer keeps no other copy of its weights.
  const auto weight_at = [&](size_t index) {
    double weight = 0;
    double size = 0;
    for (const Term& row : rows) {
      for (const Term& column : columns) {
        const size_t position = row.position * (tile + 2) + column.position;
        const double term = row.factor * column.factor * data[position * position_stride + index];
        weight += term;
        size += std::abs(term);
      }
    }
    // A weight of zero comes back from the transform as a tiny number. Times an infinite pixel, it
    // must give NaN, as zero does.
    return std::abs(weight) <= 0x1p-22 * size ? 0.F : static_cast<float>(weight);
  };
  for (size_t channel = 0; channel < depth; ++channel) {
    if (!is_outlier(pixel[channel])) continue;
    if (std::all_of(sums, sums + filters, is_nan)) return;
    for (size_t panel = 0; panel < panels.count(); ++panel) {
      const size_t first = panels.first_column(panel);
      const size_t width = panels.width(panel);
      for (size_t i = 0; i < width && first + i < filters; ++i)
        sums[first + i] += pixel[channel] * weight_at(first * depth + channel * width + i);
    }
  }
}

}  // namespace twinfer::engine
