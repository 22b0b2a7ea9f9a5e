// RMSNormalization, and the layer normalizations that onnxruntime joins to what comes before them.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/indexing.h"
#include "engine/ops/nn/normalization.h"
#include "engine/ops/optional_inputs.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// Of onnxruntime's joined operators.
float small_epsilon_of(const Node& node) { return node.attributes.real("epsilon", 1e-12F); }

/// An input, in the type that the node computes in. Null if it is left out.
Value* widened(Expansion& graph, const Node& node, size_t input) {
  return graph.cast(node.input(input), arithmetic_type(node.output()->info.type));
}

void require_fit(const Value* parameter, const Value* x, const char* what) {
  if (parameter && parameter->info.shape && x->info.shape) {
    require_broadcast_to(*parameter->info.shape, *x->info.shape, what);
  }
}

struct RootMeanSquare {
  Value* normalized;
  Value* inverse;
};

RootMeanSquare divide_by_rms(Expansion& graph, Value* x, ShapeView axes, float epsilon,
                             Value* scale) {
  require_fit(scale, x, "the scale");
  Value* mean = graph.emit("ReduceMean", {graph.emit("Mul", {x, x}), graph.integers(axes)});
  Value* root = graph.emit("Sqrt", {graph.sum(mean, graph.scalar(epsilon, x->info.type))});
  Value* normalized = graph.cast(graph.emit("Div", {x, root}), scale->info.type);
  return {graph.emit("Mul", {normalized, scale}), graph.emit("Reciprocal", {root})};
}

void rms_type(const Inference& node) {
  each_floating(node);
  const ElementType stash = element_type_numbered(node.attributes.integer("stash_type", 1));
  if (!is_floating(stash)) reject({"stash_type must be floating point, not ", stash});
  node.outputs[0].type = node.type(1);
  if (node.outputs.size() > 1) node.outputs[1].type = stash;
}

bool expand_rms(Expansion& graph, const Node& node) {
  Value* x = node.inputs[0];
  const int64_t axis = node.attributes.integer("axis", -1);
  const size_t rank = axis < 0 && !x->info.shape ? kMaxRank : known_shape(x).size();
  Shape axes;
  for (size_t i = resolve_axis(axis, rank); i < rank; ++i) {
    axes.push_back(static_cast<int64_t>(i) - static_cast<int64_t>(rank));
  }
  const ElementType stash = element_type_numbered(node.attributes.integer("stash_type", 1));
  x = graph.cast(x, arithmetic_type(stash == ElementType::float64 ? stash : x->info.type));
  const auto [normalized, inverse] =
      divide_by_rms(graph, x, axes, epsilon_of(node.attributes), widened(graph, node, 1));
  return graph.replace_outputs(node, {normalized, inverse});
}

namespace skip {

enum Input : size_t { kInput, kSkip, kScale };
enum Output : size_t { kResult, kMean, kInverseDeviation, kSum };

void type_rule(const Inference& node) {
  each_floating(node);
  for (const size_t moment : {kMean, kInverseDeviation}) {
    if (moment < node.outputs.size()) node.outputs[moment].type = ElementType::float32;
  }
}

/// The bias comes first, since both can then join the product that made the input.
Value* sum_of(Expansion& graph, const Node& node, size_t bias) {
  require_fit(node.input(bias), node.inputs[kInput], "the bias");
  require_fit(node.inputs[kSkip], node.inputs[kInput], "the skip");
  Value* biased = graph.sum(widened(graph, node, kInput), widened(graph, node, bias));
  return graph.sum(biased, widened(graph, node, kSkip));
}

bool expand_layer_norm(Expansion& graph, const Node& node) {
  constexpr size_t kShift = 3;
  constexpr size_t kBias = 4;
  Value* sum = sum_of(graph, node, kBias);
  const std::array inputs{sum, widened(graph, node, kScale), widened(graph, node, kShift)};
  const Attributes attributes = Attributes().set_real("epsilon", small_epsilon_of(node));
  // Only a node without the moments has a tuned kernel. The other is dropped if nothing reads it.
  const std::vector<Value*> moments =
      graph.emit_outputs(3, "LayerNormalization", inputs, attributes);
  return graph.replace_outputs(node, {graph.emit("LayerNormalization", inputs, attributes),
                                      moments[kMean], moments[kInverseDeviation], sum});
}

bool expand_rms(Expansion& graph, const Node& node) {
  constexpr size_t kBias = 3;
  Value* sum = sum_of(graph, node, kBias);
  const auto [normalized, inverse] =
      divide_by_rms(graph, sum, Shape{-1}, small_epsilon_of(node), widened(graph, node, kScale));
  Value* zeros = graph.emit("ConstantOfShape", {graph.emit("Shape", {inverse})});
  return graph.replace_outputs(node, {normalized, zeros, inverse, sum});
}

}  // namespace skip

namespace embed {

enum Input : size_t {
  kWords,
  kSegments,
  kWordTable,
  kPositionTable,
  kSegmentTable,
  kScale,
  kShift,
  kMask,
  kPositions
};
enum Output : size_t { kResult, kWordCounts, kSum };

void type_rule(const Inference& node) {
  for (const size_t input : {kWordTable, kPositionTable, kScale, kShift}) {
    if (!node.has(input)) reject({"input ", input, " is missing"});
  }
  require_together(node, kSegments, kSegmentTable, "segment_ids and segment_embedding");
  require_floating(node, {kWordTable, kPositionTable, kSegmentTable, kScale, kShift});
  require_index_type(node, kMask, "the mask");
  require_shape(node, kWords, Dims(2, Dim::unknown()), "input_ids");
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    node.outputs[i].type = i == kWordCounts ? ElementType::int32 : node.type(kWordTable);
  }
}

/// Each sample's count of words that the mask keeps. Without a mask, onnxruntime gives zeros.
Value* word_counts(Expansion& graph, const Node& node) {
  Value* mask = node.input(kMask);
  if (!mask) return graph.emit("ConstantOfShape", {graph.size_of(node.inputs[kWords], 0)});
  Value* is_kept = graph.emit("Equal", {mask, graph.scalar(1, mask->info.type)});
  return graph.emit("ReduceSum", {graph.cast(is_kept, ElementType::int32), graph.integers({1})},
                    Attributes().set_integer("keepdims", 0));
}

bool expand(Expansion& graph, const Node& node) {
  const auto look_up = [&](size_t table, Value* ids) {
    Value* rows = ids ? graph.emit("Gather", {node.inputs[table], ids}) : nullptr;
    return graph.cast(rows, arithmetic_type(node.output()->info.type));
  };
  Value* positions = node.input(kPositions);
  if (!positions) positions = graph.indices_along(node.inputs[kWords], 1);
  Value* sum = look_up(kWordTable, node.inputs[kWords]);
  sum = graph.sum(sum, look_up(kPositionTable, positions));
  sum = graph.sum(sum, look_up(kSegmentTable, node.inputs[kSegments]));
  Value* result = graph.emit("LayerNormalization",
                             {sum, widened(graph, node, kScale), widened(graph, node, kShift)},
                             Attributes().set_real("epsilon", small_epsilon_of(node)));
  return graph.replace_outputs(node, {result, word_counts(graph, node), sum});
}

// In the quantized form, the five scales follow the mask, and the five zero points follow those.

void quantized_type(const Inference& node) {
  for (size_t input = kWordTable; input < kMask; ++input) {
    if (input != kSegmentTable && !node.has(input)) reject({"input ", input, " is missing"});
    require_together(node, input, input + 6, "a quantized tensor and its scale");
  }
  require_together(node, kSegments, kSegmentTable, "segment_ids and segment_embedding");
  require_index_type(node, kMask, "the mask");
  require_shape(node, kWords, Dims(2, Dim::unknown()), "input_ids");
  if (node.outputs.size() > kWordCounts) node.outputs[kWordCounts].type = ElementType::int32;
}

bool expand_quantized(Expansion& graph, const Node& node) {
  // Only the rows that are looked up become floats.
  const auto dequantized = [&](size_t input, Value* ids) {
    Value* codes = ids ? graph.emit("Gather", {node.inputs[input], ids}) : node.inputs[input];
    return graph.emit("DequantizeLinear", {codes, node.inputs[input + 6], node.input(input + 11)});
  };
  Value* sum = graph.sum(dequantized(kWordTable, node.inputs[kWords]),
                         dequantized(kPositionTable, graph.indices_along(node.inputs[kWords], 1)));
  if (node.input(kSegments))
    sum = graph.sum(sum, dequantized(kSegmentTable, node.inputs[kSegments]));
  Value* result = graph.emit("LayerNormalization",
                             {sum, dequantized(kScale, nullptr), dequantized(kShift, nullptr)},
                             Attributes().set_real("epsilon", small_epsilon_of(node)));
  return graph.replace_outputs(node, {result, word_counts(graph, node)});
}

}  // namespace embed

constexpr auto kOperators = std::to_array<Operator>({
    expanded({"RMSNormalization", "axis epsilon stash_type"}, 2, 2, rms_type, expand_rms),
    expanded({"SimplifiedLayerNormalization", "axis epsilon stash_type"}, 2, 2, rms_type,
             expand_rms, 2),
    expanded({"com.microsoft.SkipLayerNormalization", "epsilon"}, 3, 5, skip::type_rule,
             skip::expand_layer_norm, 4),
    expanded({"com.microsoft.SkipSimplifiedLayerNormalization", "epsilon"}, 3, 4, skip::type_rule,
             skip::expand_rms, 4),
    expanded({"com.microsoft.EmbedLayerNormalization", "epsilon mask_index_type"}, 1, 9,
             embed::type_rule, embed::expand, 3),
    expanded({"com.microsoft.QEmbedLayerNormalization", "epsilon mask_index_type"}, 1, 18,
             embed::quantized_type, embed::expand_quantized, 2),
});

}  // namespace

std::span<const Operator> transformer_normalization_operators() { return kOperators; }

}  // namespace twinfer::engine
