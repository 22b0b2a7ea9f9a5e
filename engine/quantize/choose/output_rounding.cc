#include "engine/quantize/choose/output_rounding.h"

#include "engine/ops/elementwise/fused_activation.h"
#include "engine/quantize/choose/equalization.h"

namespace twinfer::engine::quant {
namespace {

constexpr double kOutputGainsWorth = 2;

/// Null unless one node alone reads the value.
const Node* sole_reader(const Graph& graph, const Value* value) {
  if (value->uses != 1) return nullptr;
  const auto reader = std::ranges::find_if(
      graph.nodes, [&](const auto& node) { return std::ranges::count(node->inputs, value) > 0; });
  return reader == graph.nodes.end() ? nullptr : reader->get();
}

}  // namespace

const Node* clamp_after(const Graph& graph, const Value* value) {
  const Node* reader = sole_reader(graph, value);
  return is_one_of(reader, {"Relu", "Clip"}) && activation_of(*reader) ? reader : nullptr;
}

std::vector<bool> find_float_outputs(const FloatModel& model, const Decisions& decisions) {
  const Graph& graph = model.graph;
  std::vector<size_t> byte_readers(graph.values.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const Value* input : graph.nodes[i]->inputs) {
      if (input && decisions.reads_8_bits[i] && decisions.grids[input->id])
        ++byte_readers[input->id];
    }
  }
  const auto is_stored = [&](const Value* value) { return byte_readers[value->id] == value->uses; };
  std::vector<bool> result(model.layers.size());
  for (size_t i = 0; i < result.size(); ++i) {
    const WeightedLayer& layer = model.layers[i];
    if (decisions.layers[i].form != Form::static_int8 || layer.is_nested ||
        layer.kind != WeightedLayer::Kind::convolution || is_stored(layer.node->output()))
      continue;
    const Node* clamp = clamp_after(graph, layer.node->output());
    result[i] = !clamp || !is_stored(clamp->output());
  }
  return result;
}

void round_output(const FloatModel& model, const WeightedLayer& layer,
                  std::span<const ChannelStatistics> channels, Range range,
                  QuantizationSchema schema, LayerDecision& decision) {
  if (const Node* clamp = clamp_after(model.graph, layer.node->output())) {
    const Activation bounds = *activation_of(*clamp);
    range.low = std::max<double>(range.low, std::min(bounds.alpha, 0.F));
    range.high = std::min<double>(range.high, std::max(bounds.beta, 0.F));
  }
  const std::vector<float> kept = decision.output_gains;
  const Equalization own = equalize_output({channels, range}, kept, schema);
  decision.output_grid = Grid::covering(own.ranges[0], schema);
  if (own.benefit < kOutputGainsWorth) return;
  decision.output_grid = Grid::covering(own.ranges[1], schema);
  decision.output_gains = own.gains;
  for (size_t row = 0; row < layer.rows; ++row)
    decision.output_shrinks.push_back((kept.empty() ? 1 : kept[row]) / own.gains[row]);
}

}  // namespace twinfer::engine::quant
