#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine::quant {

/// A node with constant float32 weights, seen as a matrix with a row for each output channel, or
/// for each entry of a table. A MatMul may have a bias as its third input, as Conv and Gemm do.
struct WeightedLayer {
  enum class Kind { convolution, product, table };

  /// Absent for any other node.
  static std::optional<WeightedLayer> of(const Node& node);

  /// Of a table, the indices.
  [[nodiscard]] Value* input() const { return node->inputs[kind == Kind::table ? 1 : 0]; }
  [[nodiscard]] Value* weights() const { return node->inputs[kind == Kind::table ? 0 : 1]; }
  [[nodiscard]] Value* bias() const { return node->input(2); }

  /// A row has `taps` weights for each of this many input channels, from `first_channel` on.
  [[nodiscard]] size_t row_channels() const { return depth / taps; }
  [[nodiscard]] size_t first_channel(size_t row) const {
    return row / (rows / groups) * row_channels();
  }
  [[nodiscard]] size_t input_channels() const { return groups * row_channels(); }

  /// A copy, of [rows, depth].
  [[nodiscard]] std::vector<float> weight_rows() const;
  /// Zeros if it has none.
  [[nodiscard]] std::vector<float> bias_values() const;

  const Node* node = nullptr;
  Kind kind = Kind::product;
  size_t rows = 0;
  size_t depth = 0;
  size_t taps = 1;
  size_t groups = 1;
  bool is_transposed = false;  // True if its weights are stored as [depth, rows].
  bool is_nested = false;      // True within a branch or a body.
};

bool is_float_constant(const Value* value);
/// The elements of such a constant.
std::span<const float> floats_of(const Value* value);

}  // namespace twinfer::engine::quant
