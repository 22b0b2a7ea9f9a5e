#include "engine/quantize/rewrite/quantized_weights.h"

#include <cmath>

#include "engine/quantize/rewrite/weight_rounding.h"

namespace twinfer::engine::quant {
namespace {

/// In steps of the accumulator. Half of int32 is left for the products, and some for rounding.
constexpr double kLargestBias = 0x1p29;

/// A convolution has a bias input anyway, but a product without a bias would need one more node.
bool takes_bias_correction(const WeightedLayer& layer) {
  return layer.bias() || layer.kind == WeightedLayer::Kind::convolution;
}

/// For each weight of a row, in each group in turn, what is known of the number that it multiplies.
struct InputMoments {
  InputMoments(const WeightedLayer& layer, const LayerDecision& decisions) {
    for (size_t channel = 0; channel < layer.input_channels(); ++channel) {
      const float gain = decisions.input_gains.empty() ? 1 : decisions.input_gains[channel];
      const ChannelStatistics statistics = decisions.channels.empty()
                                               ? ChannelStatistics{.deviation = 1}
                                               : decisions.channels[channel];
      const double mean = double{statistics.mean} * gain;
      const double deviation = double{statistics.deviation} * gain;
      const bool is_centered = takes_bias_correction(layer);
      const double energy = deviation * deviation + (is_centered ? 0 : mean * mean);
      shrinks.insert(shrinks.end(), layer.taps, 1 / gain);
      means.insert(means.end(), layer.taps, is_centered ? mean : 0);
      energies.insert(energies.end(), layer.taps, energy);
    }
  }

  std::vector<float> shrinks;    // One over its gain.
  std::vector<double> means;     // As far as the bias can make up for them.
  std::vector<double> energies;  // The mean square of the rest.
};

float int8_scale(std::span<const float> weights, float bias, const LayerDecision& layer,
                 QuantizationSchema schema) {
  float peak = 0;
  for (const float weight : weights) peak = std::max(peak, std::fabs(weight));
  double scale = std::max(peak / 127.0, kLeastScale);
  if (layer.form != Form::static_int8) return static_cast<float>(scale);
  scale = std::max(scale, std::fabs(bias) / (layer.input_grid.scale * kLargestBias));
  return static_cast<float>(schema == QuantizationSchema::power_of_two ? ceil_power_of_two(scale)
                                                                       : scale);
}

/// The variance that rounding adds to each element of the input, as far as it is known.
double input_noise(const LayerDecision& layer) {
  const double step = layer.form == Form::static_int8 ? layer.input_grid.scale : 0;
  return step * step / 12;
}

}  // namespace

QuantizedWeights quantize_weights(const WeightedLayer& layer, const LayerDecision& layer_plan,
                                  const Decisions& decisions, Allocator& allocator) {
  const bool has_blocks = layer_plan.form == Form::weights_4bit;
  const size_t block = decisions.block_size;
  const auto rows = static_cast<int64_t>(layer.rows);
  QuantizedWeights result{.bias = layer.bias_values()};
  if (has_blocks) {
    result.integers = Tensor(allocator, ElementType::uint8,
                             Shape{rows, static_cast<int64_t>(ceil_div(layer.depth, block)),
                                   static_cast<int64_t>(block / 2)});
    std::ranges::fill(result.integers.bytes(), std::byte{0x88});  // Zeros, to pad the last block.
  } else {
    result.integers =
        Tensor(allocator, ElementType::int8, Shape{rows, static_cast<int64_t>(layer.depth)});
  }

  const InputMoments moments(layer, layer_plan);
  const double rounding_noise = input_noise(layer_plan);
  std::vector<float> matrix = layer.weight_rows();
  for (size_t row = 0; row < layer.rows; ++row) {
    const std::span weights = std::span(matrix).subspan(row * layer.depth, layer.depth);
    const size_t first = layer.first_channel(row) * layer.taps;
    const float gain = layer_plan.output_gains.empty() ? 1 : layer_plan.output_gains[row];
    float& bias = result.bias[row] *= gain;
    double signal = 0;
    double energy = 0;
    for (size_t i = 0; i < layer.depth; ++i) {
      const double weight = weights[i] *= gain * moments.shrinks[first + i];
      signal += weight * weight * moments.energies[first + i];
      energy += weight * weight;
    }

    if (has_blocks) {
      for (size_t start = 0; start < layer.depth; start += block) {
        uint8_t* nibbles = result.integers.as<uint8_t>() + result.scales.size() * (block / 2);
        result.scales.push_back(
            round_to_4_bits(weights.subspan(start, std::min(block, layer.depth - start)),
                            &moments.energies[start], nibbles));
      }
    } else {
      result.scales.push_back(int8_scale(weights, bias, layer_plan, decisions.schema));
      round_to_int8(weights, layer.taps, result.scales.back(),
                    result.integers.as<int8_t>() + row * layer.depth);
    }

    double drift = 0;
    double noise = energy * rounding_noise;
    for (size_t i = 0; i < layer.depth; ++i) {
      const double error = weights[i];
      drift += error * moments.means[first + i];
      noise += error * error * moments.energies[first + i];
    }
    bias = static_cast<float>(bias - drift);
    result.estimate.signal += signal / gain / gain;
    result.estimate.noise += noise / gain / gain;
  }
  return result;
}

}  // namespace twinfer::engine::quant
