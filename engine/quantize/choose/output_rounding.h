// onnxruntime runs a convolution in integers only if a QuantizeLinear is all that reads its output.
// So a large convolution whose output would stay float rounds it for itself.
#pragma once

#include "engine/quantize/choose/decisions.h"

namespace twinfer::engine::quant {

/// Null unless a Relu or a Clip alone reads the value.
const Node* clamp_after(const Graph& graph, const Value* value);

/// For each layer, whether it is a static convolution that stores no 8-bit output, with or without
/// a clamp.
std::vector<bool> find_float_outputs(const FloatModel& model, const Decisions& decisions);

/// Gives such a layer its `output_grid`, and gains for its channels if those are worth a
/// multiplication. `range` is what calibration chose for the output.
void round_output(const FloatModel& model, const WeightedLayer& layer,
                  std::span<const ChannelStatistics> channels, Range range,
                  QuantizationSchema schema, LayerDecision& decision);

}  // namespace twinfer::engine::quant
