#include "engine/quantize/choose/channel_groups.h"

#include <map>
#include <numeric>

namespace twinfer::engine::quant {
namespace {

/// True if scaling a channel of every input scales that channel of the output alike.
bool passes_gains(const Node& node) {
  constexpr std::array kOperators{"Relu",    "LeakyRelu",   "Add",
                                  "MaxPool", "AveragePool", "GlobalAveragePool"};
  const std::optional<Dims>& output = node.output()->info.shape;
  const auto has_same_channels = [&](const Value* input) {
    const std::optional<Dims>& shape = input->info.shape;
    return !input->is_constant() && shape && shape->size() == output->size() &&
           always_equal((*shape)[1], (*output)[1]);
  };
  return std::ranges::any_of(kOperators, [&](const char* op) { return is(&node, op); }) &&
         node.outputs.size() == 1 && output && output->size() > 2 &&
         std::ranges::all_of(node.inputs, has_same_channels);
}

/// Disjoint sets of values, each named by its least id.
class Partition {
 public:
  explicit Partition(size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  size_t find(const Value* value) {
    size_t id = value->id;
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void join(const Value* a, const Value* b) {
    const auto [least, other] = std::minmax({find(a), find(b)});
    parents_[other] = least;
  }

 private:
  std::vector<size_t> parents_;
};

}  // namespace

std::vector<ChannelGroup> find_channel_groups(const FloatModel& model,
                                              std::span<const LayerDecision> layers) {
  const Graph& graph = model.graph;
  Partition partition(graph.values.size());
  for (const auto& node : graph.nodes) {
    if (!passes_gains(*node)) continue;
    for (const Value* input : node->inputs) partition.join(input, node->output());
  }

  std::map<size_t, ChannelGroup> groups;
  std::vector<bool> is_pinned(graph.values.size());  // Something else makes or reads the set.
  const auto pin = [&](std::span<Value* const> values) {
    for (const Value* value : values) {
      if (value) is_pinned[partition.find(value)] = true;
    }
  };
  pin(graph.inputs);
  pin(graph.outputs);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = *graph.nodes[i];
    const std::optional<size_t> layer = model.layer_of_node[i];
    const bool is_static_conv =
        layer && layers[*layer].form == Form::static_int8 && is(&node, "Conv");
    if (!is_static_conv && !passes_gains(node)) {
      pin(node.inputs);
      pin(node.outputs);
      continue;
    }
    ChannelGroup& written = groups[partition.find(node.output())];
    written.values.push_back(node.output());
    if (!is_static_conv) continue;
    written.writers.push_back(*layer);
    groups[partition.find(node.inputs[0])].readers.push_back(*layer);
  }

  std::vector<ChannelGroup> free;
  for (auto& [id, group] : groups) {
    if (!is_pinned[id]) free.push_back(std::move(group));
  }
  return free;
}

std::vector<ChannelAxis> channel_axes(const FloatModel& model) {
  std::vector<ChannelAxis> axes(model.graph.values.size());
  for (const auto& node : model.graph.nodes) {
    if (is(node.get(), "Conv") ||
        (passes_gains(*node) && axes[node->inputs[0]->id] == ChannelAxis::second))
      axes[node->output()->id] = ChannelAxis::second;
  }
  for (const WeightedLayer& layer : model.layers) {
    if (!layer.is_nested && layer.input()) axes[layer.input()->id] = input_axis(layer);
  }
  for (const WeightedLayer& layer : model.layers) axes.push_back(input_axis(layer));
  return axes;
}

ChannelAxis input_axis(const WeightedLayer& layer) {
  if (!layer.has_input_channels()) return ChannelAxis::none;
  return layer.kind == WeightedLayer::Kind::convolution ? ChannelAxis::second : ChannelAxis::last;
}

}  // namespace twinfer::engine::quant
