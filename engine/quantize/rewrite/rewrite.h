// Graphs that the engine can load, made from a float model.
#pragma once

#include "engine/quantize/choose/decisions.h"
#include "engine/quantize/profile/probe.h"
#include "engine/quantize/rewrite/signal_to_noise.h"

namespace twinfer::engine::quant {

/// Told of each layer once it is quantized, with the error that its weights lead one to expect.
using LayerListener = FunctionRef<void(size_t layer, const SignalToNoise& estimate)>;

/// The model, quantized as these decisions say.
Graph quantized_graph(const FloatModel& model, const Decisions& decisions, LayerListener listener);

/// The float model, which shows the probe each float32 value of its main graph, under its id.
Graph profiling_graph(const FloatModel& model, const Probe& probe);

/// The float model, with each quantized layer of its main graph beside the float one, on the same
/// input. It shows the probe both outputs, under the layer's index.
Graph comparing_graph(const FloatModel& model, const Decisions& decisions, const Probe& probe);

}  // namespace twinfer::engine::quant
