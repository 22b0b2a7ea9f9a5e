// Where a channel can be scaled at no cost, by scaling the weights before and after it.
#pragma once

#include "engine/quantize/choose/decisions.h"

namespace twinfer::engine::quant {

/// Values between static convolutions, joined only by nodes that a positive gain passes through.
/// The residual stream of a stage is one group.
struct ChannelGroup {
  std::vector<const Value*> values;
  std::vector<size_t> writers;  // Layers.
  std::vector<size_t> readers;
};

std::vector<ChannelGroup> find_channel_groups(const FloatModel& model,
                                              std::span<const LayerDecision> layers);

/// By the indices of `profiling_graph`, the channel axis along which the profile keeps statistics.
std::vector<ChannelAxis> channel_axes(const FloatModel& model);

ChannelAxis input_axis(const WeightedLayer& layer);

}  // namespace twinfer::engine::quant
