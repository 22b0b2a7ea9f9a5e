// What onnxruntime's GroupQueryAttention does in one run, for its reference and its tuned layer.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// Positions count a sample's tokens from the start of its text.
class GroupQuery {
 public:
  static constexpr std::string_view kName = "com.microsoft.GroupQueryAttention";
  enum Input : size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastKeys,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kScoreBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryLengths,
    kInputCount
  };

  struct Sample {
    size_t first_query;  // Its position.
    size_t queries;      // Those that are no padding.
    size_t end;          // Of the keys.
    /// The position of the past's first key. It has `kept` that count, and `added` follow them.
    size_t first_key;
    size_t kept;
    size_t added;
    size_t evicted;  // From the front of those, for the present.
  };

  /// Where a head's features are, in the input that has them.
  struct Features {
    size_t input;
    size_t offset;
  };

  /// The node's rules have passed. The past needs no data. Throws if the lengths do not fit.
  GroupQuery(const Node& node, const Operands& operands, size_t present_length);

  /// `part` is kQuery, kKey or kValue.
  [[nodiscard]] Features features_of(size_t part, size_t sample, size_t token, size_t head) const;
  /// The row of the rotary tables for a query or a key. Throws if there is none.
  [[nodiscard]] size_t table_row(size_t part, size_t sample, size_t token) const;
  /// The keys that a query sees, counted from the sample's `first_key`.
  [[nodiscard]] std::pair<size_t, size_t> visible_keys(size_t sample, size_t token) const;
  /// The element of the bias for the sample's `first_key`.
  [[nodiscard]] size_t bias_offset(size_t sample, size_t head, size_t token) const;

  size_t heads;
  size_t key_heads;
  size_t tokens;
  size_t new_keys;
  size_t depth;
  /// The pairs of features that are rotated.
  size_t pairs;
  bool is_interleaved;
  float scale;
  float softcap;
  /// Whether the softmax has a sink of zero, where none is given.
  bool is_smooth;
  std::vector<Sample> samples;

 private:
  [[nodiscard]] Sample sample_at(size_t index, size_t past_length, size_t present_length) const;

  const Operands& operands_;
  bool is_packed_;
  bool is_causal_;
  bool slides_;
  size_t window_;  // Zero for none.
};

}  // namespace twinfer::engine
