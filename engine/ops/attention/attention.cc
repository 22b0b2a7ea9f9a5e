// Attention.
#include "engine/ops/attention/dot_product_attention.h"
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/optional_inputs.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };
enum Output : size_t { kResult, kPresentKey, kPresentValue, kScores };

void attention_type(const Inference& node) {
  require_floating(node, {kQuery, kKey, kValue});
  require_index_type(node, kKeyCounts, "nonpad_kv_seqlen");
  require_together(node, kPastKey, kPastValue, "past_key and past_value");
  like_first(node);
  if (node.outputs.size() > kPresentValue) node.outputs[kPresentValue].type = node.type(kValue);
}

void apply_mask(Expansion& graph, const Node& node, DotProductAttention& attention) {
  Value* mask = node.input(kMask);
  if (mask && mask->info.type == ElementType::boolean) {
    mask = graph.emit("Where", {mask, graph.scalar(0, attention.type()),
                                graph.scalar(DotProductAttention::kHidden, attention.type())});
  }
  if (node.opset < 24) return attention.add_bias(mask);
  attention.add_short_bias(mask);
}

/// -1 for none.
int64_t window_size(const Attributes& attributes, const char* name) {
  const int64_t size = attributes.integer(name, -1);
  if (size < -1) reject({name, " must be at least -1, not ", size});
  return std::min(size, kMaxElements);
}

/// Applies causality, the windows and each sample's count of keys.
void limit_keys(Expansion& graph, const Node& node, Value* query, DotProductAttention& attention) {
  Value* counts = node.input(kKeyCounts) ? attention.per_sample(node.inputs[kKeyCounts]) : nullptr;
  if (counts) attention.hide_after(graph.sum(counts, graph.integers({-1})));

  // The queries are the last of the valid keys, or else those that follow the past ones.
  Value* earlier = node.input(kPastKey) ? graph.size_of(node.inputs[kPastKey], 2)
                   : counts             ? graph.emit("Sub", {counts, graph.size_of(query, 2)})
                                        : nullptr;
  const auto beside_query = [&](int64_t distance) {
    return graph.sum(attention.query_indices(), graph.sum(earlier, graph.integers({distance})));
  };
  const int64_t left = window_size(node.attributes, "left_window_size");
  const int64_t right = window_size(node.attributes, "right_window_size");
  if (left >= 0) attention.hide_before(beside_query(-left));
  if (node.attributes.flag("is_causal")) {
    attention.hide_after(beside_query(0));
  } else if (right >= 0) {
    attention.hide_after(beside_query(right));
  }
}

bool expand_attention(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  const std::optional<Dims>& shape = node.inputs[kQuery]->info.shape;
  const bool has_merged_heads = shape ? shape->size() == 3 : attributes.has("q_num_heads");
  const auto by_head = [&](size_t input, const char* count) {
    Value* tensor = node.inputs[input];
    return has_merged_heads ? split_heads(graph, tensor, head_count(attributes, count)) : tensor;
  };
  Value* past_key = node.input(kPastKey);
  Value* query = by_head(kQuery, "q_num_heads");
  Value* key = after_past(graph, past_key, by_head(kKey, "kv_num_heads"));
  Value* value = after_past(graph, node.input(kPastValue), by_head(kValue, "kv_num_heads"));
  // No narrower softmax_precision is needed: the arithmetic is float32 at least.
  if (attributes.integer("softmax_precision", 0) == static_cast<int64_t>(ElementType::float64)) {
    query = graph.cast(query, ElementType::float64);
  }

  DotProductAttention attention(graph, query, key, value);
  apply_mask(graph, node, attention);
  limit_keys(graph, node, query, attention);

  DotProductAttention::Options options;
  if (attributes.has("scale")) options.scale = attributes.real("scale", 1);
  options.softcap = attributes.real("softcap", 0);
  options.merges_heads = has_merged_heads;
  options.clears_blind_queries = node.input(kMask) || node.input(kKeyCounts) ||
                                 window_size(attributes, "left_window_size") >= 0;
  Value* result = attention.attend(options);

  const int64_t kind = attributes.integer("qk_matmul_output_mode", 0);
  if (kind < 0 || kind >= int64_t{DotProductAttention::kKindsOfScores}) {
    reject({"there is no qk_matmul_output_mode ", kind});
  }
  return graph.replace_outputs(
      node, {result, key, value, attention.scores(static_cast<DotProductAttention::Scores>(kind))});
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded({"Attention",
              "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
              "right_window_size scale softcap softmax_precision"},
             3, 7, attention_type, expand_attention, 4),
});

}  // namespace

std::span<const Operator> attention_operators() { return kOperators; }

}  // namespace twinfer::engine
