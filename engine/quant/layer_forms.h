// The operators that each form of a layer is written in.
#pragma once

#include "engine/quant/graph_builder.h"
#include "engine/quant/plan.h"
#include "engine/quant/quantized_weights.h"

namespace twinfer::engine::quant {

/// Writes layers into one graph. Those that read the same value share its conversion.
class LayerWriter {
 public:
  /// A value, through QuantizeLinear and DequantizeLinear.
  static Value* round_to_grid(GraphBuilder& builder, Value* value, const Grid& grid);

  /// `node` is the layer's node in this graph. The last node written gives the result.
  static Value* write_float(GraphBuilder& builder, const Node& node);
  /// The same in the plan's form. `input` is rounded already, unless the plan says otherwise.
  Value* write(GraphBuilder& builder, const Layer& layer, const LayerPlan& plan,
               const QuantizedWeights& weights, Value* input);

 private:
  struct Converted {
    Value* integers = nullptr;    // For a static layer, as they are dequantized.
    Value* row_scales = nullptr;  // For a dynamic one.
  };

  Converted convert(GraphBuilder& builder, const Layer& layer, const LayerPlan& plan, Value* input);

  std::map<std::tuple<size_t, Form, std::vector<float>>, Converted> converted_;
};

}  // namespace twinfer::engine::quant
