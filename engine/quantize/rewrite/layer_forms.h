// The operators that each form of a layer is written in.
#pragma once

#include "engine/quantize/choose/decisions.h"
#include "engine/quantize/model/graph_builder.h"
#include "engine/quantize/rewrite/quantized_weights.h"

namespace twinfer::engine::quant {

/// Writes layers into one graph. Those that read the same value share its conversion.
class LayerWriter {
 public:
  /// A value, through QuantizeLinear and DequantizeLinear.
  static Value* round_to_grid(GraphBuilder& builder, Value* value, const Grid& grid);

  /// `node` is the layer's node in this graph. The last node written gives the result.
  static Value* write_float(GraphBuilder& builder, const Node& node);
  /// Writes the layer in its chosen form. `input` is quantized already, unless the layer converts
  /// it itself.
  Value* write(GraphBuilder& builder, const WeightedLayer& layer, const LayerDecision& decisions,
               const QuantizedWeights& weights, Value* input);

 private:
  struct Converted {
    Value* integers = nullptr;    // For a static layer, as they are dequantized.
    Value* row_scales = nullptr;  // For a dynamic one.
  };

  Converted convert(GraphBuilder& builder, const WeightedLayer& layer,
                    const LayerDecision& decisions, Value* input);

  std::map<std::tuple<size_t, Form, std::vector<float>>, Converted> converted_;
};

}  // namespace twinfer::engine::quant
