#include "engine/quantize/rewrite/weight_rounding.h"

#include <algorithm>
#include <cmath>

#include "engine/quantize/rewrite/block_grid.h"

namespace twinfer::engine::quant {
namespace {

/// If a kernel's inputs have the correlation c, its noise is (1 - c) * sum(e^2) + c * sum(e)^2 for
/// errors e, here in steps. This moves one weight by a step for as long as that lowers it.
void cancel_errors(std::span<float> errors, int8_t* integers) {
  constexpr float kCorrelation = 0.5F;
  float sum = 0;
  for (const float error : errors) sum += error;
  const int direction = sum > 0 ? 1 : -1;
  const auto sign = static_cast<float>(direction);
  while (sign * sum > 0.5F) {
    size_t worst = 0;
    for (size_t i = 1; i < errors.size(); ++i) {
      if (sign * errors[i] > sign * errors[worst]) worst = i;
    }
    const float pull = sign * ((1 - kCorrelation) * errors[worst] + kCorrelation * sum);
    if (pull <= 0.5F || integers[worst] - direction < -127 || integers[worst] - direction > 127)
      return;
    integers[worst] = static_cast<int8_t>(integers[worst] - direction);
    errors[worst] -= sign;
    sum -= sign;
  }
}

}  // namespace

void round_to_int8(std::span<float> weights, size_t taps, float scale, int8_t* integers) {
  for (size_t i = 0; i < weights.size(); ++i) {
    const float steps = weights[i] / scale;
    const float rounded = round_within(steps, -127, 127);
    integers[i] = static_cast<int8_t>(rounded);
    weights[i] = rounded - steps;
  }
  for (size_t first = 0; taps > 1 && first < weights.size(); first += taps)
    cancel_errors(weights.subspan(first, taps), integers + first);
  for (float& error : weights) error *= scale;
}

BytePairs::BytePairs(size_t depth, size_t taps) {
  const size_t channels = depth / taps;
  const auto place = [&](size_t read) { return read % channels * taps + read / channels; };
  for (size_t read = 0; read + 1 < depth; read += 2)
    places_.emplace_back(place(read), place(read + 1));
}

double BytePairs::largest_sum(std::span<const float> weights) const {
  double largest = 0;
  for (const auto& [a, b] : places_)
    largest = std::max(largest, std::fabs(double{weights[a]} + weights[b]));
  return largest;
}

void BytePairs::limit(int8_t* integers, std::span<float> errors, float scale) const {
  for (const auto& [a, b] : places_) {
    while (std::abs(integers[a] + integers[b]) > 128) {
      const int direction = integers[a] > 0 ? 1 : -1;
      const size_t further = (errors[a] > errors[b]) == (direction > 0) ? a : b;
      integers[further] = static_cast<int8_t>(integers[further] - direction);
      errors[further] -= static_cast<float>(direction) * scale;
    }
  }
}

}  // namespace twinfer::engine::quant
