#include "engine/ops/vision/interpolation.h"
#include "engine/core/time_limit.h"

#include <algorithm>
#include <cmath>

namespace twinfer::engine {
namespace {

/// The distance after which a mirrored axis repeats. Zero if it is not mirrored.
int64_t period_of(Border border, int64_t size) {
  if (border == Border::mirror_at_edges) return 2 * size;
  return border == Border::mirror_at_centers ? 2 * (size - 1) : 0;
}

}  // namespace

double bounded(double position, int64_t size, const Filter& filter, Border border) {
  if (const int64_t period = period_of(border, size); period > 0) {
    position = std::fmod(position, static_cast<double>(period));
  }
  const double far = 2 * static_cast<double>(size) + filter.reach() + 1;
  return position > -far ? std::min(position, far) : -far;
}

int64_t element_for(int64_t index, int64_t size, Border border) {
  if (index >= 0 && index < size) return index;
  if (border == Border::zeros || size == 0) return -1;
  const int64_t period = period_of(border, size);
  if (period == 0) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase - (border == Border::mirror_at_edges ? 1 : 0);
}

double Filter::weight(double distance) const {
  const double x = std::abs(distance) / stretch;
  if (kind == kNearest) return 1;
  if (x >= static_cast<double>(kind)) return 0;
  if (kind == kLinear) return 1 - x;
  // Keys's cubic convolution, factored so that it is exactly zero at 1.
  const double a = cubic_coefficient;
  return x <= 1 ? (x - 1) * (((a + 2) * x - 1) * x - 1) : a * (x - 1) * (x - 2) * (x - 2);
}

void Stencil::clear() {
  taps_.clear();
  taps_.push_back({0, 1});
}

void Stencil::add_axis(double position, int64_t size, const Filter& filter, Border border) {
  position = bounded(position, size, filter, border);
  if (filter.kind == Filter::kNearest) position = std::nearbyint(position);

  const auto first = static_cast<int64_t>(std::ceil(position - filter.reach()));
  const auto last = static_cast<int64_t>(std::floor(position + filter.reach()));
  std::swap(taps_, outer_taps_);
  taps_.clear();
  for (int64_t index = first; index <= last; ++index) {
    count_work(outer_taps_.size());
    const int64_t element = element_for(index, size, border);
    const double weight = filter.weight(static_cast<double>(index) - position);
    if (element < 0 || weight == 0) continue;
    for (const Tap& outer : outer_taps_) {
      taps_.push_back({outer.index * static_cast<size_t>(size) + static_cast<size_t>(element),
                       outer.weight * weight});
    }
  }
}

void Stencil::normalize() {
  double total = 0;
  for (const Tap& tap : taps_) total += tap.weight;
  for (Tap& tap : taps_) tap.weight /= total;
}

double Stencil::read(const double* box) const {
  count_work(taps_.size());
  double sum = 0;
  for (const Tap& tap : taps_) sum += box[tap.index] * tap.weight;
  return sum;
}

}  // namespace twinfer::engine
