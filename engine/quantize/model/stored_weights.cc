#include "engine/quantize/model/stored_weights.h"

#include "engine/ops/catalog.h"
#include "engine/quantize/model/graph_builder.h"
#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {
namespace {

/// Fewer weights would not pay for the nodes that widen them.
constexpr size_t kFewestStoredWeights = 256;
/// Shorter rows would not pay for their scales.
constexpr size_t kShortestStoredRow = 4;

/// A stack with shorter rows holds coordinates or the like.
constexpr int64_t kShortestStackedRow = 16;

/// Absent unless this input of the node is weights, which have this rank.
std::optional<uint32_t> row_axes_of(const Node& node, size_t input, size_t rank) {
  const auto all_but = [&](size_t from_end) {
    return (1U << rank) - 1 - (1U << (rank - from_end));
  };
  const auto only_if = [](bool are_weights, uint32_t axes) {
    return are_weights ? std::optional(axes) : std::nullopt;
  };
  if (is(&node, "ConvTranspose"))
    return only_if(input == 1, node.attributes.integer("group", 1) == 1 ? 0b10 : 0b11);
  if (is_one_of(&node, {"Conv", "DeformConv", "com.microsoft.FusedConv"}))
    return only_if(input == 1, 1);
  if (is_one_of(&node, {"LSTM", "GRU", "RNN"})) return only_if(input == 1 || input == 2, 0b11);
  if (is_one_of(&node,
                {"MatMul", "Gemm", "com.microsoft.FusedMatMul", "com.microsoft.FusedGemm"})) {
    const bool is_transposed = node.attributes.flag(input == 0 ? "transA" : "transB");
    return only_if(input < 2, all_but((input == 0) == is_transposed ? 2 : 1));
  }
  if (is(&node, "com.microsoft.Attention")) return only_if(input == 1, all_but(2));
  if (is(&node, "com.microsoft.EmbedLayerNormalization"))
    return only_if(input >= 2 && input <= 4, all_but(1));
  // A stack of matrices, of which a run picks some, or takes each in turn.
  if (is_one_of(&node, {"Gather", "Scan", "com.microsoft.MoE"}))
    return only_if(
        rank > 2 && node.inputs[input]->info.constant.shape().back() >= kShortestStackedRow,
        all_but(1));
  return only_if(is(&node, "Einsum"), all_but(1));
}

void hold_input(GraphBuilder& builder, Node& node, size_t input) {
  Value* weights = node.inputs[input];
  if (!is_float_constant(weights) || floats_of(weights).size() < kFewestStoredWeights) return;
  const size_t rank = weights->info.constant.shape().size();
  const std::optional<uint32_t> axes = rank < 2 ? std::nullopt : row_axes_of(node, input, rank);
  if (!axes) return;
  Node holder{
      node.name,
      &operator_named("Identity"),
      node.opset,
      Attributes().set_text(kHolderReader, node.op->name).set_integer(kHolderRowAxes, *axes),
      {weights}};
  if (WeightedLayer::of(holder)->depth < kShortestStoredRow) return;
  Value* held = holder.outputs.emplace_back(builder.graph().add_value(weights->name));
  held->info = TensorInfo(ElementType::float32, weights->info.constant.shape());
  held->uses = 1;
  node.inputs[input] = builder.append(holder).output();
}

}  // namespace

void hold_stored_weights(Graph& graph) {
  GraphBuilder::rebuild(graph, [](GraphBuilder& builder, Node& node) {
    const bool is_computed = std::ranges::any_of(
        node.inputs, [](const Value* input) { return input && !input->is_constant(); });
    const size_t count = is_computed && !WeightedLayer::of(node) ? node.own_inputs() : 0;
    for (size_t input = 0; input < count; ++input) hold_input(builder, node, input);
    builder.append(node);
  });
}

}  // namespace twinfer::engine::quant
