#include "engine/backends/cpu/conv/winograd_outliers.h"

#include "engine/core/time_limit.h"

namespace twinfer::engine {

double WinogradAxis::share_of_tap(size_t tap, size_t position) const {
  const WinogradPoints& points = kWinogradPoints[pairs - 1];
  if (position + 1 == positions()) return tap + 1 == taps ? 1 : 0;
  if (has_zero && position-- == 0) return tap == 0 ? 1 / points.all[0] : 0;
  const double point = points.positive[position / 2] * (position % 2 == 0 ? 1 : -1);
  double share = 1 / (2 * point * (has_zero ? point : 1) * points.distance[position / 2]);
  for (size_t i = 0; i < tap; ++i) share *= point;
  return share;
}

/// It is what the input's transform makes of a 1 under that tap.
double WinogradAxis::share_of_position(size_t position, size_t tap) const {
  const WinogradPoints& points = kWinogradPoints[pairs - 1];
  if (tap + 1 == taps || position + 1 == positions())
    return tap + 1 == taps && position + 1 == positions() ? 1 : 0;
  if (has_zero && position-- == 0) return tap % 2 == 0 ? points.all[tap / 2] : 0;
  if (has_zero && tap-- == 0) return 0;
  const double point = points.positive[position / 2] * (position % 2 == 0 ? 1 : -1);
  return points.others[position / 2][tap / 2] * (tap % 2 == 0 ? point : 1);
}

void add_outlier_terms(std::span<const float> pixel, std::span<const WeightTerm> tap,
                       const Panels& panels, std::span<float> sums) {
  const auto is_nan = [](float x) { return x != x; };
  if (std::ranges::any_of(pixel, is_nan)) std::ranges::fill(sums, NAN);
  for (size_t channel = 0; channel < pixel.size(); ++channel) {
    if (!is_outlier(pixel[channel])) continue;
    if (std::ranges::all_of(sums, is_nan)) return;
    count_work(sums.size() * tap.size());
    for (size_t panel = 0; panel < panels.count(); ++panel) {
      const size_t first = panels.first_column(panel);
      const size_t width = panels.width(panel);
      for (size_t i = 0; i < width && first + i < sums.size(); ++i) {
        double weight = 0;
        double size = 0;
        for (const auto& [matrix, depth, first_row, factor] : tap) {
          const double term = factor * matrix[first * depth + (first_row + channel) * width + i];
          weight += term;
          size += std::abs(term);
        }
        // A weight of zero comes back from the transform as a tiny number. Times an infinite
        // pixel, it must give NaN, as zero does.
        sums[first + i] += pixel[channel] *
                           (std::abs(weight) <= 0x1p-21 * size ? 0.F : static_cast<float>(weight));
      }
    }
  }
}

}  // namespace twinfer::engine
