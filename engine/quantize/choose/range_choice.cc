#include "engine/quantize/choose/range_choice.h"

#include <cmath>

#include "engine/core/function_ref.h"
#include "engine/math/scalar_math.h"

namespace twinfer::engine::quant {
namespace {

/// Ends are tried at these many fractions of the whole range.
constexpr int kCandidates = 64;

struct Bins {
  explicit Bins(const Histogram& histogram) {
    const Histogram::Layout layout = histogram.layout();
    width = std::ldexp(1.0, layout.exponent);
    first = static_cast<double>(layout.first);
    for (const uint64_t count : histogram.counts) counts.push_back(static_cast<double>(count));
  }

  [[nodiscard]] double center(size_t bin) const {
    return (first + static_cast<double>(bin) + 0.5) * width;
  }
  [[nodiscard]] size_t nearest(double number) const {
    return static_cast<size_t>(
        std::clamp(number / width - first, 0.0, static_cast<double>(counts.size() - 1)));
  }

  double width;
  double first;
  std::vector<double> counts;
};

double squared_error(const Bins& bins, const Grid& grid) {
  const Range range = grid.range();
  const double rounding = double{grid.scale} * grid.scale / 12;
  double error = 0;
  for (size_t bin = 0; bin < bins.counts.size(); ++bin) {
    const double x = bins.center(bin);
    const double clipped = x - std::clamp(x, range.low, range.high);
    error += bins.counts[bin] * std::max(clipped * clipped, rounding);
  }
  return error;
}

/// The KL divergence from the histogram clipped to the grid, to the histogram quantized by it. Only
/// the first holds the clipped tails, so clipping raises the divergence.
double divergence(const Bins& bins, const Grid& grid) {
  const size_t first = bins.nearest(grid.range().low);
  const size_t last = bins.nearest(grid.range().high);
  std::vector<double> heaped(bins.counts.size());
  double total = 0;
  double within = 0;
  for (size_t bin = 0; bin < heaped.size(); ++bin) {
    heaped[std::clamp(bin, first, last)] += bins.counts[bin];
    total += bins.counts[bin];
    within += bin >= first && bin <= last ? bins.counts[bin] : 0;
  }
  if (within == 0) return std::numeric_limits<double>::infinity();

  const auto step_of = [&](size_t bin) { return std::floor(bins.center(bin) / grid.scale + 0.5); };
  double sum = 0;
  for (size_t start = first, end = first; start <= last; start = end) {
    double count = 0;
    double occupied = 0;
    for (; end <= last && step_of(end) == step_of(start); ++end) {
      count += bins.counts[end];
      occupied += heaped[end] > 0 ? 1 : 0;
    }
    constexpr double kCountOfEmptyStep = 1e-4;
    for (size_t bin = start; bin < end; ++bin) {
      if (heaped[bin] == 0) continue;
      const double p = heaped[bin] / total;
      sum += p * math::log(p / (std::max(count, kCountOfEmptyStep) / occupied / within));
    }
  }
  return sum;
}

}  // namespace

Range choose_range(const Histogram& histogram, CalibrationMethod method,
                   QuantizationSchema schema) {
  const Range whole{std::min(histogram.min, 0.F), std::max(histogram.max, 0.F)};
  if (method == CalibrationMethod::min_max || histogram.min == histogram.max) return whole;

  const Bins bins(histogram);
  const bool by_divergence = method == CalibrationMethod::kl_divergence;
  const auto cost = [&](Range range) {
    return (by_divergence ? divergence : squared_error)(bins, Grid::covering(range, schema));
  };
  // With fewer than two bins to a step, a divergence says nothing.
  const int fewest = by_divergence ? kCandidates / 4 : 1;
  Range best = whole;
  double least = cost(best);
  const auto search = [&](FunctionRef<Range(double fraction)> candidate) {
    for (int i = kCandidates; i >= fewest; --i) {
      const Range range = candidate(static_cast<double>(i) / kCandidates);
      if (const double each = cost(range); each < least) {
        least = each;
        best = range;
      }
    }
  };
  search([&](double fraction) {
    const double reach = fraction * std::max(-whole.low, whole.high);
    return Range{std::max(whole.low, -reach), std::min(whole.high, reach)};
  });
  if (schema == QuantizationSchema::asymmetric && whole.low < 0 && whole.high > 0) {
    search([&](double fraction) { return Range{fraction * whole.low, best.high}; });
    search([&](double fraction) { return Range{best.low, fraction * whole.high}; });
  }
  return best;
}

}  // namespace twinfer::engine::quant
