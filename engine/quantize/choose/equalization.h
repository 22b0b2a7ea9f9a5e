// One scale serves all the channels of an activation, so the quiet ones get few of its steps.
// Equalizing makes them louder, and the weights that read them smaller to match.
#pragma once

#include "engine/quantize/choose/grid.h"
#include "engine/quantize/model/weighted_layer.h"
#include "engine/quantize/profile/statistics.h"

namespace twinfer::engine::quant {

/// An 8-bit value whose channels are to be scaled.
struct ScaledValue {
  std::span<const ChannelStatistics> channels;
  /// What calibration chose. Absent if each row finds its own as it runs.
  std::optional<Range> range;
};

struct ScaledReader {
  const WeightedLayer* layer;
  size_t value;  // Its input's place among the values.
};

struct Equalization {
  std::vector<float> gains;   // For each channel.
  std::vector<Range> ranges;  // For each value, after the gains.
  /// How many times less noise the readers' outputs are expected to have.
  double benefit = 1;
};

/// The gains under which rounding the values and the readers' weights is expected to add the least
/// noise. All have the same channels. Absent if ones are best.
std::optional<Equalization> equalize(std::span<const ScaledValue> values,
                                     std::span<const ScaledReader> readers,
                                     QuantizationSchema schema);

/// For a value that is widened again as soon as it is rounded, so that no weights pay for its
/// gains. The benefit is over the `present` gains, which are empty for ones. The ranges are those
/// under the present gains, and under the new ones.
Equalization equalize_output(const ScaledValue& value, std::span<const float> present,
                             QuantizationSchema schema);

}  // namespace twinfer::engine::quant
