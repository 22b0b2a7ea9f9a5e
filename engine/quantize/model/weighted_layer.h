#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine::quant {

/// A node with constant float32 weights, seen as a matrix with a row for each output channel, or
/// for each entry of a table. A MatMul may have a bias as its third input, as Conv and Gemm do.
struct WeightedLayer {
  /// `stored` weights are those of an operator that has no integer form. Their node only holds
  /// them: see stored_weights.h.
  enum class Kind { convolution, product, table, stored };

  /// Absent for any other node.
  static std::optional<WeightedLayer> of(const Node& node);

  /// Of a table, the indices. Null for stored weights.
  [[nodiscard]] Value* input() const { return node->input(input_place()); }
  [[nodiscard]] size_t input_place() const { return has_input_channels() ? 0 : 1; }
  [[nodiscard]] Value* weights() const { return node->inputs[1 - input_place()]; }
  [[nodiscard]] Value* bias() const { return node->input(2); }
  /// The operator in the source model.
  [[nodiscard]] std::string_view op() const;

  [[nodiscard]] bool has_input_channels() const {
    return kind == Kind::convolution || kind == Kind::product;
  }
  /// A row has `taps` weights for each of this many input channels, from `first_channel` on.
  [[nodiscard]] size_t row_channels() const { return depth / taps; }
  [[nodiscard]] size_t first_channel(size_t row) const {
    return row / (rows / groups) * row_channels();
  }
  [[nodiscard]] size_t input_channels() const { return groups * row_channels(); }
  [[nodiscard]] bool is_depthwise() const { return groups > 1 && groups == rows && depth == taps; }
  [[nodiscard]] size_t size() const { return rows * depth; }

  /// The weights' axes, with those that count the rows first.
  [[nodiscard]] Permutation row_order() const;
  /// The weights' shape, with ones for the axes that lie along a row.
  [[nodiscard]] Shape scales_shape() const;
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
  uint32_t row_axes = 1;       // A bit for each axis of the weights that counts rows.
  bool is_transposed = false;  // True of a product whose weights are stored as [depth, rows].
  bool is_nested = false;      // True within a branch or a body.
};

bool is_float_constant(const Value* value);
/// The elements of such a constant.
std::span<const float> floats_of(const Value* value);

bool is_one_of(const Node* node, std::initializer_list<const char*> operators);

}  // namespace twinfer::engine::quant
