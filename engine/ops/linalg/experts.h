// onnxruntime's MoE and QMoE: each token passes through the few small networks that score highest.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

struct Experts {
  enum Input : size_t { kData, kScores };
  enum class Activation { relu, gelu, silu, swiglu, identity };
  static constexpr size_t kNoInput = SIZE_MAX;

  /// The inputs that hold one of the two products, with weights of [experts, columns, depth].
  struct Product {
    size_t weights;
    size_t bias;
    size_t scales = kNoInput;
    size_t zero_points = kNoInput;
  };

  struct Choice {
    size_t expert;
    double weight;
  };

  /// Throws if the attributes do not fit.
  explicit Experts(const Node& node);

  /// Fills `choices`, one for each expert, so that the first `chosen` serve this token.
  void route(const Operands& operands, size_t token, std::span<Choice> choices) const;
  /// Of quantized weights.
  [[nodiscard]] size_t blocks_in(size_t depth) const { return block_size ? depth / block_size : 1; }
  /// `row` counts the columns of all experts, of which each has `columns`.
  [[nodiscard]] int zero_point(const TensorView& zero_points, size_t columns, size_t blocks,
                               size_t row, size_t block) const;

  std::array<Product, 2> products;
  size_t mixing_weights = kNoInput;
  size_t chosen;
  bool normalizes;
  size_t bits = 0;        // Zero for floats.
  size_t block_size = 0;  // Zero for one scale in a column.

  Activation activation;
  // SwiGLU is `g * sigmoid(alpha * g) * (linear + beta)`, once both are within the limit.
  bool is_interleaved;
  float alpha;
  float beta;
  float limit;
};

}  // namespace twinfer::engine
