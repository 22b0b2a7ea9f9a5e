#include "engine/quantize/rewrite/input_moments.h"

#include <cmath>

namespace twinfer::engine::quant {
namespace {

/// The gains of the norm that gives a product its input. Empty if there is none.
std::span<const float> norm_gains(const WeightedLayer& layer) {
  const auto as_list = [&](const Value* value) {
    const bool fits = is_float_constant(value) && floats_of(value).size() == layer.depth;
    return fits ? floats_of(value) : std::span<const float>();
  };
  for (const Node* node = layer.input()->producer; node;) {
    if (node->op->name.ends_with("Normalization"))
      return as_list(node->input(node->op->name.starts_with("com.microsoft.Skip") ? 2 : 1));
    if (is(node, "Mul")) return as_list(node->inputs[node->inputs[0]->is_constant() ? 0 : 1]);
    const bool shifts = is(node, "Add") && node->inputs[1]->is_constant();
    if (!shifts && !node->op->has(Operator::kView) && !is_one_of(node, {"Cast", "Slice"})) break;
    node = node->inputs[0]->producer;
  }
  return {};
}

std::vector<ChannelStatistics> guess_channels(const WeightedLayer& layer) {
  std::vector<ChannelStatistics> channels(layer.input_channels(), {.deviation = 1});
  if (layer.kind != WeightedLayer::Kind::product) return channels;
  std::vector<float> sizes;
  for (const float gain : norm_gains(layer))
    sizes.push_back(std::isfinite(gain) ? std::fabs(gain) : 0);
  if (sizes.empty()) return channels;
  std::vector<float> sorted = sizes;
  std::ranges::sort(sorted);
  // A small gain often tames a massive channel, and so says nothing.
  for (size_t i = 0; i < sizes.size(); ++i)
    channels[i].deviation = std::max(sizes[i], sorted[sorted.size() / 2]);
  return channels;
}

}  // namespace

InputMoments::InputMoments(const WeightedLayer& layer, const LayerDecision& decision) {
  const std::vector<ChannelStatistics> guess =
      decision.channels.empty() ? guess_channels(layer) : std::vector<ChannelStatistics>();
  // A convolution has a bias input anyway, but a product without a bias would need one more node.
  const bool is_centered = layer.bias() || layer.kind == WeightedLayer::Kind::convolution;
  for (size_t channel = 0; channel < layer.input_channels(); ++channel) {
    const float gain = decision.input_gains.empty() ? 1 : decision.input_gains[channel];
    const ChannelStatistics statistics =
        guess.empty() ? decision.channels[channel] : guess[channel];
    const double mean = double{statistics.mean} * gain;
    const double deviation = double{statistics.deviation} * gain;
    const double energy = deviation * deviation + (is_centered ? 0 : mean * mean);
    shrinks.insert(shrinks.end(), layer.taps, 1 / gain);
    means.insert(means.end(), layer.taps, is_centered ? mean : 0);
    energies.insert(energies.end(), layer.taps, energy);
  }
}

}  // namespace twinfer::engine::quant
