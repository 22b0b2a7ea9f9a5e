// onnxruntime's Attention, QAttention and MultiHeadAttention.
#include "engine/ops/attention/dot_product_attention.h"
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/optional_inputs.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void decline_if(bool is_asked_for, const char* feature) {
  if (is_asked_for) decline({feature, " is not supported"});
}

bool is_used(const Node& node, size_t output) {
  return output < node.outputs.size() && node.outputs[output]->uses > 0;
}

DotProductAttention::Options options_of(const Attributes& attributes) {
  DotProductAttention::Options options;
  if (const float scale = attributes.real("scale", 0); scale != 0) options.scale = scale;
  return options;
}

/// The parts for queries, keys and values, along the last axis. Without `sizes` they are equal.
std::vector<Value*> split_in_three(Expansion& graph, Value* joined, Value* sizes) {
  if (!joined) return std::vector<Value*>(3);
  if (!sizes) {
    Value* third = graph.emit("Div", {graph.size_of(joined, -1), graph.integers({3})});
    sizes = graph.concat(0, {third, third, third});
  }
  return graph.emit_outputs(3, "Split", std::array{joined, sizes},
                            Attributes().set_integer("axis", -1));
}

/// A list has each sample's count of keys. If it is twice that long, each first key follows.
Value* outside_ranges(Expansion& graph, const DotProductAttention& attention, Value* list,
                      Value* batch) {
  Value* zero = graph.integers({0});
  Value* keys = attention.key_indices();
  Value* ends = graph.emit("Slice", {list, zero, batch});
  Value* twice = graph.sum(batch, batch);
  Value* padded = lengthened(graph, list, 0, twice, graph.scalar(0, list->info.type));
  Value* starts = graph.emit(
      "Where", {graph.emit("Equal", {graph.size_of(list, 0), twice}),
                graph.cast(graph.emit("Slice", {padded, batch, twice}), ElementType::int64), zero});
  return graph.emit("Or", {graph.emit("GreaterOrEqual", {keys, attention.per_sample(ends)}),
                           graph.emit("Less", {keys, attention.per_sample(starts)})});
}

Value* masked_keys(Expansion& graph, const DotProductAttention& attention, Value* mask,
                   Value* batch) {
  const size_t rank = known_shape(mask).size();
  if (rank == 1) return outside_ranges(graph, attention, mask, batch);
  if (rank != 2 && rank != 3) decline({"a mask of rank ", rank, " is not supported"});
  Value* axes = rank == 2 ? graph.integers({1, 2}) : graph.integers({1});
  return graph.emit("LessOrEqual",
                    {graph.emit("Unsqueeze", {mask, axes}), graph.scalar(0, mask->info.type)});
}

/// What Attention and MultiHeadAttention share. The keys and values include the past ones. It gives
/// the result, and the scores before the softmax if output 3 wants them.
std::pair<Value*, Value*> attend(Expansion& graph, const Node& node,
                                 const std::array<Value*, 3>& by_head, Value* past_key, Value* mask,
                                 Value* bias) {
  DotProductAttention attention(graph, by_head[0], by_head[1], by_head[2]);
  if (mask) {
    attention.penalize(masked_keys(graph, attention, mask, graph.size_of(by_head[0], 0)),
                       node.attributes.real("mask_filter_value", -10000));
  }
  attention.add_bias(bias);
  if (node.attributes.flag("unidirectional")) {
    // Even if there are more keys than queries, onnxruntime shows the last query all of them.
    Value* indices = attention.query_indices();
    Value* last = graph.sum(graph.size_of(by_head[0], 2), graph.integers({-1}));
    attention.hide_after(
        graph.emit("Where", {graph.emit("Equal", {indices, last}), graph.size_of(by_head[1], 2),
                             graph.sum(indices, past_key ? graph.size_of(past_key, 2) : nullptr)}));
  }
  Value* result = attention.attend(options_of(node.attributes));
  return {result, is_used(node, 3) ? attention.scores(DotProductAttention::kBiased) : nullptr};
}

/// What Attention and QAttention share, once the input is projected to queries, keys and values.
bool attend_to_projections(Expansion& graph, const Node& node, const std::vector<Value*>& tokens,
                           Value* mask, Value* past, Value* bias) {
  decline_if(node.attributes.flag("past_present_share_buffer"), "past_present_share_buffer");
  decline_if(node.attributes.flag("do_rotary"), "do_rotary");
  past = graph.cast(past, tokens[0]->info.type);
  if (past) unify(known_shape(past).empty() ? 0 : known_shape(past)[0], 2, "the past's parts");

  std::array<Value*, 3> by_head{};
  std::array<Value*, 3> earlier{};
  for (size_t i = 0; i < by_head.size(); ++i) {
    if (past && i > 0) {
      earlier[i] = graph.emit("Gather", {past, graph.scalar(i == 1 ? 0 : 1, ElementType::int64)});
    }
    by_head[i] = after_past(
        graph, earlier[i], split_heads(graph, tokens[i], head_count(node.attributes, "num_heads")));
  }
  Value* result = attend(graph, node, by_head, earlier[1], mask, bias).first;
  const auto part = [&](size_t i) {
    return graph.emit("Unsqueeze", {by_head[i], graph.integers({0})});
  };
  return graph.replace_outputs(
      node, {result, is_used(node, 1) ? graph.concat(0, {part(1), part(2)}) : nullptr});
}

namespace projected {

enum Input : size_t { kInput, kWeights, kBias, kMask, kPast, kScoreBias, kPastLength };

void type_rule(const Inference& node) {
  require_floating(node, {kInput, kWeights, kBias, kPast, kScoreBias});
  require_index_type(node, kMask, "the mask");
  like_first(node);
}

bool expand(Expansion& graph, const Node& node) {
  const auto widened = [&](size_t input) {
    return graph.cast(node.input(input), arithmetic_type(node.output()->info.type));
  };
  const ShapeView widths = node.attributes.integers("qkv_hidden_sizes");
  Value* sizes = widths.empty() ? nullptr : graph.integers(widths);
  const std::vector<Value*> weights = split_in_three(graph, widened(kWeights), sizes);
  const std::vector<Value*> biases = split_in_three(graph, widened(kBias), sizes);
  Value* input = widened(kInput);
  std::vector<Value*> tokens(weights.size());
  for (size_t i = 0; i < tokens.size(); ++i) {
    tokens[i] = graph.sum(graph.emit("MatMul", {input, weights[i]}), biases[i]);
  }
  return attend_to_projections(graph, node, tokens, node.input(kMask), node.input(kPast),
                               node.input(kScoreBias));
}

}  // namespace projected

namespace quantized {

enum Input : size_t {
  kInput,
  kWeights,
  kBias,
  kInputScale,
  kWeightScale,
  kMask,
  kInputZeroPoint,
  kWeightZeroPoint,
  kPast
};

void type_rule(const Inference& node) {
  require_floating(node, {kBias, kInputScale, kWeightScale, kPast});
  require_index_type(node, kMask, "the mask");
  for (TensorInfo& output : node.outputs) output.type = node.type(kBias);
}

bool expand(Expansion& graph, const Node& node) {
  Value* joined = graph.emit(
      "com.microsoft.MatMulIntegerToFloat",
      {node.inputs[kInput], node.inputs[kWeights],
       graph.cast(node.inputs[kInputScale], ElementType::float32), node.inputs[kWeightScale],
       node.input(kInputZeroPoint), node.input(kWeightZeroPoint), node.inputs[kBias]});
  return attend_to_projections(graph, node, split_in_three(graph, joined, nullptr),
                               node.input(kMask), node.input(kPast), nullptr);
}

}  // namespace quantized

namespace multi_head {

enum Input : size_t {
  kQuery,
  kKey,
  kValue,
  kBias,
  kMask,
  kScoreBias,
  kPastKey,
  kPastValue,
  kPastLength,
  kBeams
};

void type_rule(const Inference& node) {
  require_floating(node, {kQuery, kKey, kValue, kBias, kScoreBias, kPastKey, kPastValue});
  require_index_type(node, kMask, "the mask");
  require_together(node, kPastKey, kPastValue, "past_key and past_value");
  decline_if(node.has(kPastLength), "past_sequence_length");
  decline_if(node.has(kBeams), "cache_indirection");
  like_first(node);
}

/// The query, key and value. The last that is given may hold those after it too, as
/// [batch, tokens, heads, parts, features].
std::array<Value*, 3> unpacked(Expansion& graph, const Node& node) {
  std::array parts{node.inputs[kQuery], node.input(kKey), node.input(kValue)};
  if (parts[kKey] && parts[kValue]) return parts;
  const size_t first = parts[kKey] ? kKey : kQuery;
  Value* const packed = parts[first];
  const Dims& shape = known_shape(packed);
  if (parts[kValue] || shape.size() != 5 || never_equal(shape[3], static_cast<int64_t>(3 - first)))
    reject({"it lacks a key or a value, and shape ", to_text(shape), " does not pack them"});
  Value* const width = graph.emit("Mul", {graph.size_of(packed, 2), graph.size_of(packed, 4)});
  for (size_t i = first; i < parts.size(); ++i) {
    Value* index = graph.scalar(static_cast<double>(i - first), ElementType::int64);
    parts[i] =
        graph.reshape(graph.emit("Gather", {packed, index}, Attributes().set_integer("axis", 3)),
                      {graph.sizes_of(packed, 0, 2), width});
  }
  return parts;
}

bool expand(Expansion& graph, const Node& node) {
  const std::array<Value*, 3> tokens = unpacked(graph, node);
  // Keys and values that are divided among heads come from a cache, with their bias in them.
  const bool is_cached = known_shape(tokens[kKey]).size() == 4;
  Value* width = graph.size_of(tokens[kQuery], 2);
  Value* value_width = graph.size_of(tokens[kValue], -1);
  if (is_cached) value_width = graph.emit("Mul", {value_width, graph.size_of(tokens[kValue], 1)});
  const std::vector<Value*> biases =
      split_in_three(graph, node.input(kBias), graph.concat(0, {width, width, value_width}));

  const std::array earlier{static_cast<Value*>(nullptr), node.input(kPastKey),
                           node.input(kPastValue)};
  std::array<Value*, 3> by_head{};
  for (size_t i = 0; i < by_head.size(); ++i) {
    Value* current = tokens[i];
    if (i == kQuery || !is_cached) {
      current = split_heads(graph, graph.sum(current, biases[i]),
                            head_count(node.attributes, "num_heads"));
    }
    by_head[i] = after_past(graph, earlier[i], current);
  }
  const auto [result, scores] =
      attend(graph, node, by_head, earlier[kKey], node.input(kMask), node.input(kScoreBias));
  return graph.replace_outputs(node, {result, by_head[kKey], by_head[kValue], scores});
}

}  // namespace multi_head

constexpr auto kOperators = std::to_array<Operator>({
    expanded({"com.microsoft.Attention",
              "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
              "rotary_embedding_dim scale unidirectional"},
             2, 7, projected::type_rule, projected::expand, 2),
    expanded(
        {"com.microsoft.QAttention",
         "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
        5, 9, quantized::type_rule, quantized::expand, 2),
    expanded(
        {"com.microsoft.MultiHeadAttention", "mask_filter_value num_heads scale unidirectional"}, 1,
        10, multi_head::type_rule, multi_head::expand, 4),
});

}  // namespace

std::span<const Operator> microsoft_attention_operators() { return kOperators; }

}  // namespace twinfer::engine
