#include "engine/ops/attention/dot_product_attention.h"

#include "engine/ops/attention/heads.h"
#include "engine/ops/fused.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Axis : int64_t { kBatch, kHeads, kTokens, kFeatures };

const Dim& dim(const Value* tensor, Axis axis) {
  return (*tensor->info.shape)[static_cast<size_t>(axis)];
}

/// Gives a tensor of unknown rank four axes, which each run then checks.
Value* with_heads(Expansion& graph, Value* tensor) {
  if (!tensor->info.shape) return graph.emit("Reshape", {tensor, graph.integers({0, 0, 0, 0})});
  if (tensor->info.shape->size() != 4) {
    reject({"shape ", to_text(*tensor->info.shape), " is not [batch,heads,tokens,features]"});
  }
  return tensor;
}

}  // namespace

Value* split_heads(Expansion& graph, Value* tokens, int64_t heads) {
  const Dims shape = tokens->info.shape.value_or(Dims(3, Dim::unknown()));
  if (shape.size() != 3) reject({"shape ", to_text(shape), " is not [batch,tokens,features]"});
  head_size(shape[2], heads);
  Value* features = graph.emit("Div", {graph.size_of(tokens, 2), graph.integers({heads})});
  Value* split =
      graph.emit("Reshape", {tokens, graph.concat(0, {graph.integers({0, 0, heads}), features})});
  return graph.transpose(split, Shape{0, 2, 1, 3});
}

Value* after_past(Expansion& graph, Value* past, Value* current) {
  return past ? graph.concat(kTokens, {past, current}) : current;
}

Value* lengthened(Expansion& graph, Value* tensor, int64_t axis, Value* length, Value* filling) {
  Value* lack = graph.emit("Sub", {length, graph.size_of(tensor, axis)});
  Value* shape = graph.concat(
      0, {graph.sizes_of(tensor, 0, axis), graph.emit("Max", {lack, graph.integers({0})}),
          graph.sizes_of(tensor, axis + 1, INT64_MAX)});
  return graph.concat(axis, {tensor, graph.emit("Expand", {filling, shape})});
}

DotProductAttention::DotProductAttention(Expansion& graph, Value* query, Value* key, Value* value)
    : graph_(graph),
      type_(arithmetic_type(query->info.type)),
      query_(with_heads(graph, query)),
      key_(with_heads(graph, key)),
      value_(with_heads(graph, value)),
      has_groups_(!always_equal(dim(query_, kHeads), dim(key_, kHeads))) {
  unify(dim(query_, kBatch), dim(key_, kBatch), "the batches of queries and keys");
  unify(dim(query_, kFeatures), dim(key_, kFeatures), "the features of queries and keys");
  for (const Axis axis : {kBatch, kHeads, kTokens}) {
    unify(dim(key_, axis), dim(value_, axis), "the batch, heads and tokens of keys and values");
  }
  require_even_groups(dim(query_, kHeads), dim(key_, kHeads));
}

Value* DotProductAttention::query_indices() const {
  return graph_.emit("Unsqueeze", {graph_.indices_along(query_, kTokens), graph_.integers({1})});
}

Value* DotProductAttention::key_indices() const { return graph_.indices_along(key_, kTokens); }

Value* DotProductAttention::per_sample(Value* integers) const {
  Value* one = graph_.integers({1});
  return graph_.reshape(graph_.cast(integers, ElementType::int64),
                        {graph_.size_of(query_, kBatch), one, one, one});
}

void DotProductAttention::add_bias(Value* bias) {
  if (!bias) return;
  const Dims scores{dim(query_, kBatch), dim(query_, kHeads), dim(query_, kTokens),
                    dim(key_, kTokens)};
  require_broadcast_to(known_shape(bias), scores, "the mask or bias");
  bias_ = graph_.sum(bias_, graph_.cast(bias, type_));
}

void DotProductAttention::add_short_bias(Value* bias) {
  if (!bias) return;
  const Dims& shape = known_shape(bias);
  if (shape.empty() || always_equal(shape.back(), dim(key_, kTokens))) return add_bias(bias);
  add_bias(lengthened(graph_, graph_.cast(bias, type_), std::ssize(shape) - 1,
                      graph_.size_of(key_, kTokens), graph_.scalar(kHidden, type_)));
}

void DotProductAttention::penalize(Value* condition, double penalty) {
  add_bias(
      graph_.emit("Where", {condition, graph_.scalar(penalty, type_), graph_.scalar(0, type_)}));
}

void DotProductAttention::hide_after(Value* positions) {
  Value* end = graph_.sum(positions, graph_.integers({1}));
  end_key_ = graph_.emit("Min", {end, end_key_ ? end_key_ : graph_.size_of(key_, kTokens)});
  if (!first_key_) first_key_ = graph_.integers({0});
}

void DotProductAttention::hide_before(Value* positions) {
  first_key_ = graph_.emit("Max", {positions, first_key_ ? first_key_ : graph_.integers({0})});
  if (!end_key_) end_key_ = graph_.size_of(key_, kTokens);
}

Value* DotProductAttention::mask_keys(Value* scores) const {
  if (!first_key_) return scores;
  return graph_.emit(kMaskKeys, {scores, grouped(first_key_), grouped(end_key_)});
}

Value* DotProductAttention::blind_queries(Value* bias) const {
  Value* has_no_range =
      first_key_ ? grouped(graph_.emit("GreaterOrEqual", {first_key_, end_key_})) : nullptr;
  if (!bias) return has_no_range;
  if (has_no_range) {
    Value* sizes =
        graph_.concat(0, {graph_.sizes_of(has_no_range, 0, -1), graph_.size_of(key_, kTokens)});
    bias = mask_keys(graph_.emit("Expand", {bias, sizes}));
  }
  Value* axes = bias->info.shape->empty() ? nullptr : graph_.integers({-1});
  return graph_.emit("Equal",
                     {graph_.emit("ReduceMax", {bias, axes}), graph_.scalar(kHidden, type_)});
}

Value* DotProductAttention::grouped(Value* tensor) const {
  if (!tensor || !has_groups_ || tensor->info.shape->size() < 3) return tensor;
  // The tensor's head axis has size 1, or the number of key heads, or the number of query heads.
  const Dim& count = tensor->info.shape->end()[-3];
  if (count.is(1) || always_equal(count, dim(key_, kHeads))) {
    return graph_.emit("Unsqueeze", {tensor, graph_.integers({-3})});
  }
  Value* heads = graph_.sizes_of(tensor, -3, -2);
  Value* groups = graph_.emit("Min", {heads, graph_.size_of(key_, kHeads)});
  return graph_.reshape(
      tensor, {graph_.sizes_of(tensor, 0, -3), groups, graph_.emit("Div", {heads, groups}),
               graph_.sizes_of(tensor, -2, INT64_MAX)});
}

Value* DotProductAttention::attend(const Options& options) {
  const auto operand = [&](Value* tensor) { return grouped(graph_.cast(tensor, type_)); };
  Value* query = operand(query_);
  Value* key =
      graph_.transpose(operand(key_), has_groups_ ? Shape{0, 1, 2, 4, 3} : Shape{0, 1, 3, 2});
  Value* root = graph_.emit("Sqrt", {graph_.cast(graph_.size_of(query_, kFeatures), type_)});
  // Only a constant joins the fused kernel, and the queries are far fewer than the scores.
  const bool scales_query = !options.scale && !root->is_constant();
  Value* scores =
      graph_.emit("MatMul", {scales_query ? graph_.emit("Div", {query, root}) : query, key});
  if (options.scale) {
    scores = graph_.emit("Mul", {scores, graph_.scalar(*options.scale, type_)});
  } else if (!scales_query) {
    scores = graph_.emit("Div", {scores, root});
  }
  scores_by_kind_[kScaled] = scores;

  if (options.softcap > 0) {
    Value* cap = graph_.scalar(options.softcap, type_);
    scores = graph_.emit("Mul", {graph_.emit("Tanh", {graph_.emit("Div", {scores, cap})}), cap});
  }
  scores_by_kind_[kCapped] = scores;

  Value* bias = grouped(bias_);
  scores_by_kind_[kBiased] = mask_keys(graph_.sum(scores, bias));
  Value* weights = scores_by_kind_[kWeights] = graph_.emit("Softmax", {scores_by_kind_[kBiased]});
  Value* result = graph_.emit("MatMul", {weights, operand(value_)});
  if (Value* is_blind = options.clears_blind_queries ? blind_queries(bias) : nullptr) {
    Value* zero = graph_.scalar(0, type_);
    scores_by_kind_[kWeights] = graph_.emit("Where", {is_blind, zero, weights});
    result = graph_.emit("Where", {is_blind, zero, result});
  }

  Value* batch = graph_.size_of(query_, kBatch);
  Value* heads = graph_.size_of(query_, kHeads);
  Value* tokens = graph_.size_of(query_, kTokens);
  Value* features = graph_.size_of(value_, kFeatures);
  if (!options.merges_heads) return graph_.reshape(result, {batch, heads, tokens, features});
  result = graph_.transpose(result, has_groups_ ? Shape{0, 3, 1, 2, 4} : Shape{0, 2, 1, 3});
  return graph_.reshape(result, {batch, tokens, graph_.emit("Mul", {heads, features})});
}

Value* DotProductAttention::scores(Scores kind) const {
  return graph_.reshape(scores_by_kind_[kind],
                        {graph_.sizes_of(query_, 0, kFeatures), graph_.size_of(key_, kTokens)});
}

}  // namespace twinfer::engine
