#include "engine/quantize/choose/equalization.h"

#include <cmath>

#include "engine/math/scalar_math.h"

namespace twinfer::engine::quant {
namespace {

/// Inputs that calibration did not see take a channel further than the samples did, and wake some
/// that were silent. So its reach is this many times what was seen, plus a share of the median's.
constexpr double kMargin = 1.25;
constexpr double kSpareOfMedian = 0.25;

/// A row's largest element is seldom any channel's extreme, but about this far from its mean.
constexpr double kUsualDeviations = 3;

constexpr double kLargestGain = 1024;

double magnitude(Range range) { return std::max(-range.low, range.high); }

double median(std::vector<double> numbers) {
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

/// The range that each channel should be left room for.
std::vector<Range> reaches_of(const ScaledValue& value) {
  std::vector<Range> reaches;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const ChannelStatistics& channel : value.channels) {
    const double usual = std::fabs(channel.mean) + kUsualDeviations * channel.deviation;
    const Range seen = value.range ? Range{std::min(channel.min, 0.F), std::max(channel.max, 0.F)}
                                   : Range{-usual, usual};
    reaches.push_back(seen);
    lows.push_back(seen.low);
    highs.push_back(seen.high);
  }
  const Range spare{kSpareOfMedian * median(lows), kSpareOfMedian * median(highs)};
  for (Range& reach : reaches) {
    reach = {kMargin * reach.low + spare.low, kMargin * reach.high + spare.high};
    if (!value.range) continue;
    reach = {std::max(reach.low, value.range->low), std::min(reach.high, value.range->high)};
  }
  return reaches;
}

Range range_after(std::span<const Range> reaches, std::span<const float> gains) {
  Range range;
  for (size_t channel = 0; channel < gains.size(); ++channel) {
    range.low = std::min(range.low, reaches[channel].low * gains[channel]);
    range.high = std::max(range.high, reaches[channel].high * gains[channel]);
  }
  return range;
}

/// For each channel, the largest gain that keeps it within every value's range, once the shorter
/// side of that range has grown to at least `balance` times the longer.
std::vector<double> headroom(std::span<const std::vector<Range>> values, double balance) {
  const std::vector<float> ones(values[0].size(), 1);
  std::vector<double> room(ones.size(), kLargestGain);
  for (const std::vector<Range>& reaches : values) {
    const Range whole = range_after(reaches, ones);
    const double least_side = balance * magnitude(whole);
    for (size_t channel = 0; channel < room.size(); ++channel) {
      const auto [low, high] = reaches[channel];
      if (low < 0) room[channel] = std::min(room[channel], std::max(-whole.low, least_side) / -low);
      if (high > 0)
        room[channel] = std::min(room[channel], std::max(whole.high, least_side) / high);
      // Nothing is known of it.
      if (low == high) room[channel] = 1;
    }
  }
  return room;
}

/// Predicts the rounding noise in a layer's output, taking its input's channels as independent.
class NoiseModel {
 public:
  NoiseModel(const WeightedLayer& layer, std::span<const ChannelStatistics> channels)
      : layer_(layer), peaks_(layer.weight_rows()), exposures_(channels.size()) {
    for (const ChannelStatistics& channel : channels)
      variances_.push_back(double{channel.deviation} * channel.deviation);

    const size_t width = layer.row_channels();
    std::vector<float> energies(layer.rows * width);
    std::vector<double> signals(layer.rows);
    for (size_t row = 0, pair = 0; row < layer.rows; ++row) {
      const double* variances = &variances_[layer.first_channel(row)];
      for (size_t i = 0; i < width; ++i, ++pair) {
        float peak = 0;
        for (const float weight : std::span(peaks_).subspan(pair * layer.taps, layer.taps)) {
          peak = std::max(peak, std::fabs(weight));
          energies[pair] += weight * weight;
        }
        peaks_[pair] = peak;
        signals[row] += energies[pair] * variances[i];
      }
    }

    // What follows may amplify a quiet output, so noise counts against each one's own signal.
    const double least_signal = median(signals) + kLeastScale;
    for (size_t row = 0; row < layer.rows; ++row) {
      const double importance = importances_.emplace_back(1 / (signals[row] + least_signal));
      double* exposures = &exposures_[layer.first_channel(row)];
      for (size_t i = 0; i < width; ++i) exposures[i] += importance * energies[row * width + i];
    }
  }

  /// In proportion to the noise, for an input whose grid has this step after these gains.
  [[nodiscard]] double noise(std::span<const float> gains, double step) const {
    const size_t width = layer_.row_channels();
    std::vector<float> shrinks;
    std::vector<double> group_variances(layer_.groups);
    double sum = 0;
    for (size_t channel = 0; channel < gains.size(); ++channel) {
      const double gain = gains[channel];
      shrinks.push_back(1 / gains[channel]);
      group_variances[channel / width] += variances_[channel] * gain * gain;
      sum += exposures_[channel] * step * step / (gain * gain);
    }
    for (size_t row = 0; row < layer_.rows; ++row) {
      const size_t first = layer_.first_channel(row);
      float peak = 0;
      for (size_t i = 0; i < width; ++i)
        peak = std::max(peak, peaks_[row * width + i] * shrinks[first + i]);
      const double weight_step = peak / 127.0;
      sum += importances_[row] * weight_step * weight_step * static_cast<double>(layer_.taps) *
             group_variances[first / width];
    }
    return sum;
  }

 private:
  const WeightedLayer& layer_;
  std::vector<float> peaks_;         // The largest weight between each row and input channel.
  std::vector<double> variances_;    // Of the input's channels.
  std::vector<double> exposures_;    // How much of each one's noise reaches the outputs.
  std::vector<double> importances_;  // Of the rows.
};

}  // namespace

std::optional<Equalization> equalize(std::span<const ScaledValue> values,
                                     std::span<const ScaledReader> readers,
                                     QuantizationSchema schema) {
  std::vector<std::vector<Range>> reaches;
  for (const ScaledValue& value : values) reaches.push_back(reaches_of(value));
  std::vector<NoiseModel> models;
  for (const auto& [layer, value] : readers) models.emplace_back(*layer, values[value].channels);

  const auto noise_under = [&](Equalization& trial) {
    for (const auto& each : reaches) trial.ranges.push_back(range_after(each, trial.gains));
    double noise = 0;
    for (size_t i = 0; i < readers.size(); ++i) {
      const Grid grid = Grid::covering(trial.ranges[readers[i].value], schema);
      noise += models[i].noise(trial.gains, grid.scale);
    }
    return noise;
  };
  Equalization plain{std::vector<float>(values[0].channels.size(), 1)};
  const double plain_noise = noise_under(plain);

  std::optional<Equalization> best;
  std::vector<double> last_room;
  for (const double balance : {0.0, 0.25, 1.0}) {
    const std::vector<double> room = headroom(reaches, balance);
    if (room == last_room) continue;
    last_room = room;
    // Tries using only a share of each channel's headroom, since larger gains make the weights'
    // rounding worse.
    for (const double share : {0.25, 0.5, 0.75, 1.0}) {
      Equalization trial;
      for (const double each : room) {
        const double gain = math::pow(each, share);
        const bool is_binary = schema == QuantizationSchema::power_of_two;
        trial.gains.push_back(
            static_cast<float>(is_binary ? 1 / ceil_power_of_two(1 / gain) : gain));
      }
      trial.benefit = plain_noise / noise_under(trial);
      if (trial.benefit > (best ? best->benefit : 1)) best = trial;
    }
  }
  return best;
}

Equalization equalize_output(const ScaledValue& value, std::span<const float> present,
                             QuantizationSchema schema) {
  const std::vector<Range> reaches = reaches_of(value);
  std::vector<double> variances;
  for (const ChannelStatistics& channel : value.channels)
    variances.push_back(double{channel.deviation} * channel.deviation);
  const double least_variance = median(variances) + kLeastScale;
  const auto noise_under = [&](std::span<const float> gains) {
    const double step = Grid::covering(range_after(reaches, gains), schema).scale;
    double noise = 0;
    for (size_t i = 0; i < gains.size(); ++i)
      noise += step * step / gains[i] / gains[i] / (variances[i] + least_variance);
    return noise;
  };

  const std::vector<float> ones(reaches.size(), 1);
  if (present.empty()) present = ones;
  Equalization best{{present.begin(), present.end()}};
  for (const double balance : {0.0, 0.25, 1.0}) {
    std::vector<float> gains;
    for (const double room : headroom({&reaches, 1}, balance)) {
      const bool is_binary = schema == QuantizationSchema::power_of_two;
      gains.push_back(static_cast<float>(is_binary ? 1 / ceil_power_of_two(1 / room) : room));
    }
    const double benefit = noise_under(present) / noise_under(gains);
    if (benefit > best.benefit) best = {gains, {}, benefit};
  }
  best.ranges = {range_after(reaches, present), range_after(reaches, best.gains)};
  return best;
}

}  // namespace twinfer::engine::quant
