#include "engine/quantize/rewrite/weight_rounding.h"

#include <algorithm>
#include <cmath>

#include "engine/quantize/choose/grid.h"

namespace twinfer::engine::quant {
namespace {

/// To nearest, with ties to even.
float round_within(float x, float low, float high) {
  constexpr float kWholeNumbersOnly = 0x1.8p23F;
  return (std::clamp(x, low, high) + kWholeNumbersOnly) - kWholeNumbersOnly;
}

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

float round_to_4_bits(std::span<float> weights, const double* importances, uint8_t* nibbles) {
  float extreme = 0;
  for (const float weight : weights) {
    if (std::fabs(weight) > std::fabs(extreme)) extreme = weight;
  }
  if (std::fabs(extreme) < kLeastScale) extreme = kLeastScale;

  // The extreme goes near -8, on the side that has a level more. For the levels that each trial
  // gives, least squares then gives the scale.
  float scale = extreme / -8;
  double best_fit = 0;
  for (const float level : {-8.F, -7.F, -7.5F, -8.5F, -9.F}) {
    const float steps_per_unit = level / extreme;
    double products = 0;
    double squares = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      const double rounded = round_within(weights[i] * steps_per_unit, -8, 7);
      products += importances[i] * rounded * weights[i];
      squares += importances[i] * rounded * rounded;
    }
    if (products * products > best_fit * squares) {
      best_fit = products * products / squares;
      scale = static_cast<float>(products / squares);
    }
  }

  for (size_t i = 0; i < weights.size(); ++i) {
    const float rounded = round_within(weights[i] / scale, -8, 7);
    const int shift = i % 2 == 0 ? 0 : 4;
    const int nibble = static_cast<int>(rounded) + 8;
    nibbles[i / 2] = static_cast<uint8_t>((nibbles[i / 2] & ~(15 << shift)) | nibble << shift);
    weights[i] = rounded * scale - weights[i];
  }
  return scale;
}

}  // namespace twinfer::engine::quant
