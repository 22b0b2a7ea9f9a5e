#include "engine/quantize/rewrite/quantized_weights.h"

#include <cmath>

#include "engine/quantize/rewrite/input_moments.h"
#include "engine/quantize/rewrite/weight_rounding.h"

namespace twinfer::engine::quant {
namespace {

/// In steps of the accumulator. Half of int32 is left for the products, and some for rounding.
constexpr double kLargestBias = 0x1p29;

float peak_of(std::span<const float> weights) {
  float peak = 0;
  for (const float weight : weights) peak = std::max(peak, std::fabs(weight));
  return peak;
}

float int8_scale(double reach, float bias, const LayerDecision& layer, QuantizationSchema schema) {
  double scale = std::max(reach / 127, kLeastScale);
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

/// In proportion to the energies, and none so small that its weight could be ruined unnoticed.
std::vector<float> importances_of(std::span<const double> energies) {
  std::vector<double> sorted(energies.begin(), energies.end());
  std::ranges::sort(sorted);
  const double unit = std::max({sorted[sorted.size() / 2], 1e-12 * sorted.back(), kLeastScale});
  std::vector<float> importances;
  for (const double energy : energies)
    importances.push_back(static_cast<float>(energy / unit + 0.1));
  return importances;
}

/// Each row of `count` fields fills `padded` with the middle level, the first in the low bits.
Tensor pack_fields(std::span<const uint8_t> fields, size_t count, size_t padded, int bits,
                   Allocator& allocator) {
  const size_t rows = fields.size() / count;
  const size_t row_bytes = bits == 8 ? padded : ceil_div(padded, 2);
  Tensor packed(allocator, ElementType::uint8,
                Shape{static_cast<int64_t>(rows), static_cast<int64_t>(row_bytes)});
  auto* to = packed.as<uint8_t>();
  for (size_t row = 0; row < rows; ++row) {
    const auto field = [&](size_t i) {
      return i < count ? fields[row * count + i] : 1 << (bits - 1);
    };
    for (size_t i = 0; i < row_bytes; ++i)
      *to++ = static_cast<uint8_t>(bits == 8 ? field(i) : field(2 * i) | field(2 * i + 1) << 4);
  }
  return packed;
}

}  // namespace

QuantizedWeights quantize_rows(const WeightedLayer& layer, const LayerDecision& decision,
                               QuantizationSchema schema, Allocator& allocator) {
  QuantizedWeights result{
      Tensor(allocator, ElementType::int8,
             Shape{static_cast<int64_t>(layer.rows), static_cast<int64_t>(layer.depth)})};
  const InputMoments moments(layer, decision);
  const double rounding_noise = input_noise(decision);
  const std::vector<float> bias = layer.bias_values();
  // Depthwise kernels widen their bytes first.
  const BytePairs pairs(multiplies_bytes(decision.form) && !layer.is_depthwise() ? layer.depth : 0,
                        layer.taps);
  std::vector<float> matrix = layer.weight_rows();
  for (size_t row = 0; row < layer.rows; ++row) {
    const std::span weights = std::span(matrix).subspan(row * layer.depth, layer.depth);
    const size_t first = layer.first_channel(row) * layer.taps;
    const float gain = decision.output_gains.empty() ? 1 : decision.output_gains[row];
    double signal = 0;
    double energy = 0;
    for (size_t i = 0; i < layer.depth; ++i) {
      const double weight = weights[i] *= gain * moments.shrinks[first + i];
      signal += weight * weight * moments.energies[first + i];
      energy += weight * weight;
    }

    const double reach = std::max<double>(peak_of(weights), pairs.largest_sum(weights));
    const float scale =
        result.scales.emplace_back(int8_scale(reach, bias[row] * gain, decision, schema));
    int8_t* integers = result.integers.as<int8_t>() + row * layer.depth;
    round_to_int8(weights, layer.taps, scale, integers);
    pairs.limit(integers, weights, scale);

    double drift = 0;
    double noise = energy * rounding_noise;
    for (size_t i = 0; i < layer.depth; ++i) {
      const double error = weights[i];
      drift += error * moments.means[first + i];
      noise += error * error * moments.energies[first + i];
    }
    result.drifts.push_back(static_cast<float>(drift));
    result.estimate.signal += signal / gain / gain;
    result.estimate.noise += noise / gain / gain;
  }
  return result;
}

QuantizedWeights quantize_blocks(const WeightedLayer& layer, const LayerDecision& decision,
                                 size_t block_size, const ErrorFeedback* feedback,
                                 MatrixKernels& kernels) {
  const size_t depth = layer.depth;
  const size_t blocks = ceil_div(depth, block_size);
  const std::vector<float> matrix = layer.weight_rows();
  const float peak = peak_of(matrix);
  const int bits = decision.form == Form::weights_4bit ? 4 : 8;
  const BlockFormat format{bits, bits == 4 && layer.kind == WeightedLayer::Kind::product,
                           peak >= 0x1p-7F && peak <= 0x1p15F};
  const InputMoments moments(layer, decision);
  const std::vector<float> importances = importances_of(moments.energies);

  std::vector<BlockGrid> grids(layer.rows * blocks);
  std::vector<uint8_t> levels(matrix.size());
  kernels.for_ranges(layer.rows, [&](size_t begin, size_t end) {
    for (size_t block = begin * blocks; block < end * blocks; ++block) {
      const size_t column = block % blocks * block_size;
      const size_t first = block / blocks * depth + column;
      const std::span weights =
          std::span(matrix).subspan(first, std::min(block_size, depth - column));
      const BlockGrid grid = grids[block] = fit_block_grid(weights, &importances[column], format);
      for (size_t i = 0; !feedback && i < weights.size(); ++i)
        levels[first + i] = static_cast<uint8_t>(grid.level_of(weights[i], format.top_level()));
    }
  });
  if (feedback)
    feedback->round(matrix, grids, block_size, format.top_level(), levels.data(), kernels);

  QuantizedWeights result{.has_float16_scales = format.has_float16_scale};
  result.integers =
      pack_fields(levels, depth, blocks * block_size, bits, kernels.allocator())
          .reshaped(Shape{static_cast<int64_t>(layer.rows), static_cast<int64_t>(blocks),
                          static_cast<int64_t>(block_size) * bits / 8});
  std::vector<uint8_t> zero_points;
  for (const BlockGrid& grid : grids) {
    result.scales.push_back(grid.scale);
    zero_points.push_back(static_cast<uint8_t>(grid.zero_point));
  }
  if (format.has_zero_point)
    result.zero_points = pack_fields(zero_points, blocks, blocks, bits, kernels.allocator());

  for (size_t row = 0, at = 0; row < layer.rows; ++row) {
    double drift = 0;
    SignalToNoise sums;
    for (size_t first = 0; first < depth; first += block_size) {
      const BlockGrid grid = grids[row * blocks + first / block_size];
      for (size_t i = first; i < std::min(first + block_size, depth); ++i, ++at) {
        const double weight = matrix[at];
        const double error = grid.weight_at(levels[at]) - weight;
        drift += error * moments.means[i];
        sums.signal += weight * weight * moments.energies[i];
        sums.noise += error * error * moments.energies[i];
      }
    }
    result.drifts.push_back(static_cast<float>(drift));
    result.estimate.signal += sums.signal;
    result.estimate.noise += sums.noise;
  }
  return result;
}

}  // namespace twinfer::engine::quant
