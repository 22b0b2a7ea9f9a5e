// The three tree ensembles of ai.onnx.ml, in one form.
#pragma once

#include "engine/ops/ml/scores.h"

namespace twinfer::engine {

bool is_tree_ensemble(const Node& node);

/// Turns the votes of a row's leaves into its outputs.
class Tally {
 public:
  /// What a leaf adds to one total.
  struct Vote {
    uint32_t target;
    bool is_last;  // Of its leaf.
    double weight;
  };

  /// So many totals a row has. The last takes the vote of a leaf that has none.
  [[nodiscard]] size_t width() const { return targets_ + 1; }
  [[nodiscard]] bool only_adds() const { return aggregate_ <= Aggregate::sum; }

  void clear(std::span<double> totals) const;
  /// Votes are to be counted in the order of the trees, so that the sums round alike everywhere.
  void count(uint32_t leaf, double* totals) const {
    const Vote* vote = &votes_[leaf];
    if (!only_adds()) return count_extremes(vote, totals);
    do {
      totals[vote->target] += vote->weight;
    } while (!vote++->is_last);
  }
  /// It spoils the totals.
  void finish(double* totals, const Operands& operands, size_t row) const;

 private:
  friend class ForestReader;

  /// Numbered as TreeEnsemble numbers them.
  enum class Aggregate { average, sum, min, max };

  void count_extremes(const Vote* vote, double* totals) const;

  std::vector<Vote> votes_;  // A leaf is the index of its first.
  size_t targets_ = 0;
  size_t trees_ = 0;
  Aggregate aggregate_ = Aggregate::sum;
  std::vector<double> base_values_;
  PostTransform transform_ = PostTransform::none;
  std::vector<int64_t> labels_;  // None, for a regressor.
  /// Where two classes share one total, which is the second's score.
  std::optional<uint32_t> shared_target_;
  bool is_probability_ = false;  // Of that total. Otherwise it is a margin.
};

/// Its trees end, and its indices are in range.
struct Forest {
  /// Numbered as TreeEnsemble numbers them.
  enum class Test : uint8_t { at_most, less, at_least, greater, equal, differs, member };

  struct Link {
    bool is_leaf;
    uint32_t index;
  };

  struct Branch {
    uint32_t feature;
    Test test;
    bool takes_missing;  // Whether a NaN passes.
    /// Its threshold, or the members of its set, are these of `numbers`.
    uint32_t first_number;
    uint32_t end_number;
    Link if_true;
    Link if_false;
  };

  /// Throws if the node's attributes describe no such forest.
  Forest(const Node& node, Allocator& allocator);

  /// Throws unless each row of the input has every feature that a branch tests. Gives its length.
  [[nodiscard]] size_t row_length(const TensorView& input) const;
  [[nodiscard]] uint32_t leaf_for(Link root, const double* row) const;

  CountedBytes counted;
  std::vector<Link> roots;
  std::vector<uint32_t> depths;  // For each tree, the most comparisons that a row can need.
  std::vector<Branch> branches;
  std::vector<double> numbers;
  size_t features = 0;
  Tally tally;
};

/// The totals of a row, from the node's attributes alone.
int64_t forest_targets(const Node& node);

}  // namespace twinfer::engine
