// Graphs that the engine can load, made from a float model.
#pragma once

#include "engine/quantize/profile/probe.h"
#include "engine/quantize/rewrite/weight_store.h"

namespace twinfer::engine::quant {

/// The model, quantized as these decisions say. The values of its main graph keep their ids.
Graph quantized_graph(const FloatModel& model, const Decisions& decisions, WeightStore& store);

/// The float model, as it is.
Graph float_graph(const FloatModel& model);

/// The float model, which shows the probe each float32 value of its main graph, under its id. The
/// input of a layer in a subgraph goes under the layer's index, counted on from the last id.
Graph profiling_graph(const FloatModel& model, const Probe& probe);

/// As much of the float model as shows the probe the inputs of some layers, under their indices.
Graph watching_graph(const FloatModel& model, const std::vector<bool>& is_watched,
                     const Probe& probe);

/// The float model, with each quantized layer that has an input beside the float one, on the same
/// input. It shows the probe both outputs, under the layer's index.
Graph comparing_graph(const FloatModel& model, const Decisions& decisions, WeightStore& store,
                      const Probe& probe);

}  // namespace twinfer::engine::quant
