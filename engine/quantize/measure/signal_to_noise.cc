#include "engine/quantize/measure/signal_to_noise.h"

#include <cmath>
#include <limits>

#include "engine/core/conversion.h"
#include "engine/math/scalar_math.h"

namespace twinfer::engine::quant {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

void SignalToNoise::add(const TensorView& expected, const TensorView& actual) {
  add(expected, actual, 0, expected.size());
}

void SignalToNoise::add(const TensorView& expected, const TensorView& actual, size_t start,
                        size_t length) {
  constexpr size_t kChunk = 256;
  const bool is_comparable = std::ranges::equal(expected.shape, actual.shape);
  std::array<double, kChunk> wanted{};
  std::array<double, kChunk> given{};
  for (size_t first = start, size = start + length; first < size; first += kChunk) {
    const size_t count = std::min(kChunk, size - first);
    read_elements(expected, static_cast<ptrdiff_t>(first), 1, count, wanted.data());
    if (is_comparable) read_elements(actual, static_cast<ptrdiff_t>(first), 1, count, given.data());
    for (size_t i = 0; i < count; ++i) {
      const double error = given[i] - wanted[i];
      if (std::isfinite(error)) {
        signal += wanted[i] * wanted[i];
        noise += error * error;
      } else if (given[i] != wanted[i] && !(std::isnan(given[i]) && std::isnan(wanted[i]))) {
        noise = kInfinity;
      }
    }
  }
}

double SignalToNoise::decibels() const {
  if (noise == 0) return kInfinity;
  const double ratio = signal / noise;
  return ratio > 0 ? 10 * math::log(ratio) / math::log(10) : -kInfinity;
}

}  // namespace twinfer::engine::quant
