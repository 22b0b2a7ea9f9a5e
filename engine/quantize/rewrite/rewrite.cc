#include "engine/quantize/rewrite/rewrite.h"

#include <set>

#include "engine/ops/elementwise/fused_activation.h"
#include "engine/quantize/choose/output_rounding.h"
#include "engine/quantize/model/stored_weights.h"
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
    } else if (node.attributes.has(kHolderRowAxes)) {
      node.output()->info = node.inputs[0]->info;
      node.output()->producer = nullptr;
    } else {
      LayerWriter::write_float(builder, node);
      builder.redirect_to(node.output());
    }
  }

  /// Shows a probe the input of a convolution or a product.
  void show_input(const Probe& probe, size_t index) const {
    if (place) return probe.attach(builder, index, {node.inputs[0]});
    node.inputs[0] = probe.insert(builder, index, {node.inputs[0]});
  }
};

Graph rewrite(const FloatModel& model, FunctionRef<void(const Site&)> write) {
  Graph copy = model.graph.clone();
  size_t next_layer = 0;
  copy.visit_graphs([&](Graph& graph) {
    LayerWriter layers;
    std::vector<bool> is_layer;
    is_layer.reserve(graph.nodes.size());
    for (const auto& node : graph.nodes) is_layer.push_back(WeightedLayer::of(*node).has_value());
    size_t place = 0;
    GraphBuilder::rebuild(graph, [&](GraphBuilder& builder, Node& node) {
      Site site{builder, layers, node};
      if (is_layer[place]) site.layer = next_layer++;
      if (&graph == &copy) site.place = place;
      ++place;
      write(site);
    });
  });
  return copy;
}

}  // namespace

Graph quantized_graph(const FloatModel& model, const Decisions& decisions, WeightStore& store) {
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
    const LayerDecision& decision = decisions.layers[*site.layer];
    site.layers.write(site.builder, layer, decision, store.get(*site.layer, decision, decisions),
                      site.node.input(layer.input_place()));
    site.builder.redirect_to(site.node.output());
  });
}

Graph float_graph(const FloatModel& model) {
  return rewrite(model, [](const Site& site) { site.write_as_it_is(); });
}

Graph profiling_graph(const FloatModel& model, const Probe& probe) {
  std::set<const Value*> shown;
  const auto show = [&](GraphBuilder& builder, std::span<Value* const> values) {
    for (Value* value : values) {
      if (value && !value->is_constant() && value->uses > 0 &&
          value->info.type == ElementType::float32 && shown.insert(value).second)
        probe.attach(builder, value->id, {value});
    }
  };
  return rewrite(model, [&](const Site& site) {
    // What other nodes take and give may be a sequence.
    const bool has_tensors = !site.node.op->has(Operator::kContainers);
    const bool is_shown_here = site.place && has_tensors && site.node.subgraphs.empty();
    if (is_shown_here) show(site.builder, site.node.inputs);
    if (!site.place && site.layer && model.layers[*site.layer].has_input_channels() &&
        shown.insert(site.node.inputs[0]).second)
      site.show_input(probe, model.graph.values.size() + *site.layer);
    site.write_as_it_is();
    if (is_shown_here) show(site.builder, site.node.outputs);
  });
}

Graph watching_graph(const FloatModel& model, const std::vector<bool>& is_watched,
                     const Probe& probe) {
  bool needs_outputs = false;
  Graph graph = rewrite(model, [&](const Site& site) {
    if (site.layer && is_watched[*site.layer]) {
      site.show_input(probe, *site.layer);
      needs_outputs |= !site.place;
    }
    site.write_as_it_is();
  });
  const ptrdiff_t dropped = needs_outputs ? 0 : std::ssize(model.graph.outputs);
  graph.outputs.erase(graph.outputs.begin(), graph.outputs.begin() + dropped);
  std::vector<Placeholder>& declared = graph.signature.outputs;
  declared.erase(declared.begin(), declared.begin() + dropped);
  return graph;
}

Graph comparing_graph(const FloatModel& model, const Decisions& decisions, WeightStore& store,
                      const Probe& probe) {
  return rewrite(model, [&](const Site& site) {
    if (!site.layer || decisions.layers[*site.layer].form == Form::floating ||
        !model.layers[*site.layer].input())
      return site.write_as_it_is();
    // The float layers around it apply no gains and no grid.
    LayerDecision alone = decisions.layers[*site.layer];
    alone.converts_input = true;
    alone.output_shrinks.clear();
    for (const float gain : alone.output_gains) alone.output_shrinks.push_back(1 / gain);
    const WeightedLayer& layer = model.layers[*site.layer];
    Value* result =
        site.layers.write(site.builder, layer, alone, store.get(*site.layer, alone, decisions),
                          site.node.inputs[layer.input_place()]);
    // An output's grid leaves out what the next node clamps away, so that is no error.
    const Node* clamp =
        alone.output_grid ? clamp_after(model.graph, layer.node->output()) : nullptr;
    const auto as_read = [&](Value* x) {
      if (!clamp) return x;
      const Activation bounds = *activation_of(*clamp);
      return site.builder.emit(x->name + "_clamped", "Clip",
                               {x, site.builder.scalar(x->name + "_low", bounds.alpha),
                                site.builder.scalar(x->name + "_high", bounds.beta)});
    };
    probe.insert(site.builder, *site.layer,
                 {as_read(LayerWriter::write_float(site.builder, site.node)), as_read(result)});
    site.builder.redirect_to(site.node.output());
  });
}

}  // namespace twinfer::engine::quant
