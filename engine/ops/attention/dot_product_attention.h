// The form that attention operators expand to. It is MatMul, Softmax and MatMul, in the
// pattern that a backend fuses into one kernel.
#pragma once

#include <limits>

#include "engine/ops/expansion.h"

namespace twinfer::engine {

/// From [batch, tokens, heads * features] to [batch, heads, tokens, features].
Value* split_heads(Expansion& graph, Value* tokens, int64_t heads);

/// The keys or values of earlier runs, if there are any, and then those of this run.
Value* after_past(Expansion& graph, Value* past, Value* current);

/// `tensor`, with as much of `filling` after it as makes one of its axes at least `length` long.
Value* lengthened(Expansion& graph, Value* tensor, int64_t axis, Value* length, Value* filling);

class DotProductAttention {
 public:
  static constexpr double kHidden = -std::numeric_limits<double>::infinity();

  /// Each is [batch, heads, tokens, features]. Neighbouring query heads may share a key head.
  DotProductAttention(Expansion& graph, Value* query, Value* key, Value* value);

  /// What it computes in.
  [[nodiscard]] ElementType type() const { return type_; }
  // These broadcast to the scores, which are [batch, heads, queries, keys].
  [[nodiscard]] Value* query_indices() const;
  [[nodiscard]] Value* key_indices() const;
  [[nodiscard]] Value* per_sample(Value* integers) const;

  void add_bias(Value* bias);
  /// Adds a bias that may be shorter than the keys. The keys beyond its end are masked.
  void add_short_bias(Value* bias);
  void penalize(Value* condition, double penalty = kHidden);
  /// These mask the keys after, or before, a position. `positions` has one for each query.
  void hide_after(Value* positions);
  void hide_before(Value* positions);

  struct Options {
    std::optional<float> scale;  // By default, 1 / sqrt(features).
    float softcap = 0;
    bool merges_heads = true;
    bool clears_blind_queries = false;  // Whether one that sees no key gives zeros, and not NaN.
  };
  Value* attend(const Options& options);

  /// In the order of ONNX's qk_matmul_output_mode.
  enum Scores : size_t { kScaled, kCapped, kBiased, kWeights, kKindsOfScores };
  /// After `attend`.
  [[nodiscard]] Value* scores(Scores kind) const;

 private:
  /// Where query heads share keys, the axis of heads becomes [key heads, heads that share one].
  [[nodiscard]] Value* grouped(Value* tensor) const;
  /// Hides the keys outside each query's range.
  [[nodiscard]] Value* mask_keys(Value* scores) const;
  /// True for each query that sees no key.
  [[nodiscard]] Value* blind_queries(Value* bias) const;

  Expansion& graph_;
  ElementType type_;
  Value* query_;
  Value* key_;
  Value* value_;
  Value* bias_ = nullptr;
  // The range of keys that each query sees. Both are null while that is all.
  Value* first_key_ = nullptr;
  Value* end_key_ = nullptr;
  bool has_groups_;
  std::array<Value*, kKindsOfScores> scores_by_kind_{};
};

}  // namespace twinfer::engine
