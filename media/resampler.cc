// A sinc under a Kaiser window: flat to 88% of the lower Nyquist frequency, and 85 dB down from it.
#include "media/resampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace twinfer::media {
namespace {

constexpr double kCutoff = 0.94;
constexpr double kKaiserBeta = 9;
constexpr size_t kZeroCrossings = 48;  // On each side.
constexpr size_t kPointsPerCrossing = 512;

/// Of `share` times pi, from 0 to 1.
double sine_of_half_turn(double share) {
  const double angle = std::numbers::pi * share;
  double sum = 0;
  double term = angle;
  for (int power = 1; power < 31; power += 2) {
    sum += term;
    term *= -angle * angle / ((power + 1) * (power + 2));
  }
  return sum;
}

double bessel_i0(double x) {
  double sum = 0;
  double term = 1;
  for (int k = 1; k < 32; ++k) {
    sum += term;
    term *= x * x / (4 * k * k);
  }
  return sum;
}

/// The filter from its centre outwards, and a zero past its end.
const std::vector<double>& filter_table() {
  static const std::vector<double> table = [] {
    constexpr size_t kPoints = kZeroCrossings * kPointsPerCrossing;
    std::vector<double> points(kPoints + 1);
    points[0] = 1;
    const double peak = bessel_i0(kKaiserBeta);
    for (size_t i = 1; i < kPoints; ++i) {
      const double x = static_cast<double>(i) / kPointsPerCrossing;
      const double sign = i / kPointsPerCrossing % 2 == 0 ? 1 : -1;
      const double outwards = x / kZeroCrossings;
      points[i] = sign * sine_of_half_turn(x - std::floor(x)) / (std::numbers::pi * x) *
                  bessel_i0(kKaiserBeta * std::sqrt(1 - outwards * outwards)) / peak;
    }
    return points;
  }();
  return table;
}

}  // namespace

Resampler::Resampler(int from, int to)
    : from_(from),
      to_(to),
      cutoff_(kCutoff * std::min(1.0, static_cast<double>(to) / from)),
      reach_(from == to ? 0 : static_cast<std::int64_t>(std::ceil(kZeroCrossings / cutoff_))) {}

size_t Resampler::needed_for(size_t count) const {
  const std::int64_t last = (given_ + static_cast<std::int64_t>(count) - 1) * from_ / to_ + reach_;
  return static_cast<size_t>(std::max<std::int64_t>(last + 1 - first_held_ - std::ssize(held_), 1));
}

void Resampler::take(std::span<const float> samples, std::vector<float>& result) {
  held_.insert(held_.end(), samples.begin(), samples.end());
  give_until(first_held_ + std::ssize(held_) - reach_, result);
  const std::int64_t spent =
      std::clamp<std::int64_t>(given_ * from_ / to_ - reach_ - first_held_, 0, std::ssize(held_));
  held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(spent));
  first_held_ += spent;
}

void Resampler::finish(std::vector<float>& result) {
  give_until(first_held_ + std::ssize(held_), result);
}

void Resampler::give_until(std::int64_t end, std::vector<float>& result) {
  const auto held = [&](std::int64_t at) { return held_[static_cast<size_t>(at - first_held_)]; };
  for (; given_ * from_ / to_ < end; ++given_) {
    const std::int64_t centre = given_ * from_ / to_;
    if (from_ == to_) {
      result.push_back(held(centre));
      continue;
    }
    const std::vector<double>& filter = filter_table();
    const double offset = static_cast<double>(given_ * from_ % to_) / static_cast<double>(to_);
    const std::int64_t last = std::min(centre + reach_, first_held_ + std::ssize(held_) - 1);
    double sum = 0;
    for (std::int64_t at = std::max(centre - reach_, first_held_); at <= last; ++at) {
      const double place =
          std::abs(static_cast<double>(at - centre) - offset) * cutoff_ * kPointsPerCrossing;
      const auto point = static_cast<size_t>(place);
      if (point + 1 >= filter.size()) continue;
      const double between = place - static_cast<double>(point);
      sum += held(at) * (filter[point] + between * (filter[point + 1] - filter[point]));
    }
    result.push_back(static_cast<float>(sum * cutoff_));
  }
}

}  // namespace twinfer::media
