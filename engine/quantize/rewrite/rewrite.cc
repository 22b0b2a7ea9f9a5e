#include "engine/quantize/rewrite/rewrite.h"

#include "engine/quantize/rewrite/layer_forms.h"

namespace twinfer::engine::quant {
namespace {

/// A node of a copy of the model, which is yet to be written.
struct Site {
  GraphBuilder& builder;
  LayerWriter& layers;
  Node& node;
  std::optional<size_t> layer;
  std::optional<size_t> place;  // Absent outside the main graph.

  void write_as_it_is() const {
    if (!layer) {
      builder.append(node);
      return;
    }
    LayerWriter::write_float(builder, node);
    builder.redirect_to(node.output());
  }
};

Graph rewrite(const FloatModel& model, FunctionRef<void(const Site&)> write) {
  Graph copy = model.graph.clone();
  size_t next_layer = 0;
  copy.visit_graphs([&](Graph& graph) {
    LayerWriter layers;
    size_t place = 0;
    GraphBuilder::rebuild(graph, [&](GraphBuilder& builder, Node& node) {
      Site site{builder, layers, node};
      if (WeightedLayer::of(node)) site.layer = next_layer++;
      if (&graph == &copy) site.place = place++;
      write(site);
    });
  });
  return copy;
}

Value* input_at(const Site& site, const WeightedLayer& layer) {
  return site.node.inputs[layer.kind == WeightedLayer::Kind::table ? 1 : 0];
}

}  // namespace

Graph quantized_graph(const FloatModel& model, const Decisions& decisions, LayerListener listener) {
  std::vector<Value*> rounded(decisions.grids.size());
  const auto read_8_bits = [&](const Site& site) {
    for (Value*& input : site.node.inputs) {
      if (!input || !decisions.grids[input->id]) continue;
      Value*& shared = rounded[input->id];
      if (!shared)
        shared = LayerWriter::round_to_grid(site.builder, input, *decisions.grids[input->id]);
      input = shared;
    }
  };
  return rewrite(model, [&](const Site& site) {
    if (site.place && decisions.reads_8_bits[*site.place]) read_8_bits(site);
    if (!site.layer || decisions.layers[*site.layer].form == Form::floating)
      return site.write_as_it_is();
    const WeightedLayer& layer = model.layers[*site.layer];
    const LayerDecision& layer_plan = decisions.layers[*site.layer];
    const QuantizedWeights weights =
        quantize_weights(layer, layer_plan, decisions, model.graph.allocator());
    site.layers.write(site.builder, layer, layer_plan, weights, input_at(site, layer));
    site.builder.redirect_to(site.node.output());
    listener(*site.layer, weights.estimate);
  });
}

Graph profiling_graph(const FloatModel& model, const Probe& probe) {
  std::vector<bool> is_shown(model.graph.values.size());
  const auto show = [&](GraphBuilder& builder, std::span<Value* const> values) {
    for (Value* value : values) {
      if (!value || value->is_constant() || value->uses == 0 || is_shown[value->id] ||
          value->info.type != ElementType::float32)
        continue;
      is_shown[value->id] = true;
      probe.attach(builder, value->id, {value});
    }
  };
  return rewrite(model, [&](const Site& site) {
    // What other nodes take and give may be a sequence.
    const bool has_tensors = !site.node.op->has(Operator::kContainers);
    const bool is_shown_here = site.place && has_tensors && site.node.subgraphs.empty();
    if (is_shown_here) show(site.builder, site.node.inputs);
    site.write_as_it_is();
    if (is_shown_here) show(site.builder, site.node.outputs);
  });
}

Graph comparing_graph(const FloatModel& model, const Decisions& decisions, const Probe& probe) {
  return rewrite(model, [&](const Site& site) {
    site.write_as_it_is();
    if (!site.place || !site.layer || decisions.layers[*site.layer].form == Form::floating) return;
    // The float layers around it apply no gains and no grid.
    LayerDecision alone = decisions.layers[*site.layer];
    alone.converts_input = true;
    alone.output_gains.clear();
    const WeightedLayer& layer = model.layers[*site.layer];
    const QuantizedWeights weights =
        quantize_weights(layer, alone, decisions, model.graph.allocator());
    Value* result = site.layers.write(site.builder, layer, alone, weights, input_at(site, layer));
    probe.attach(site.builder, *site.layer, {site.node.output(), result});
  });
}

}  // namespace twinfer::engine::quant
