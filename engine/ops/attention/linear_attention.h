#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The sizes of one run of LinearAttention, whose rules have passed. Each head has a state of
/// [depth, width]. Neighbouring heads may share a key or a query, or a head may have many queries.
struct LinearAttention {
  enum Input : size_t { kQuery, kKey, kValue, kPastState, kDecay, kBeta, kInputCount };

  LinearAttention(const Attributes& attributes, const Operands& operands);

  /// Where a head's features start in an input, at a token among all samples'.
  [[nodiscard]] size_t offset(size_t input, size_t token, size_t head) const;

  size_t samples;
  size_t tokens;
  size_t heads;
  size_t queries;  // Of each head.
  size_t depth;
  size_t width;
  /// 0 where one logarithm serves every row of a state.
  size_t decay_step;
  double scale;

 private:
  std::array<size_t, kInputCount> features_{};
};

}  // namespace twinfer::engine
