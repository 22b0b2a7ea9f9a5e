#pragma once

#include "engine/execute/inline_graph.h"

namespace twinfer::engine::quant {

/// The engine's own kernels and threads, for the quantizer's arithmetic on float32 matrices. They
/// give the same bits on every target.
class MatrixKernels {
 public:
  /// The options must ask for unfused arithmetic.
  MatrixKernels(const std::shared_ptr<Runtime>& runtime, const SessionOptions& options);

  [[nodiscard]] Allocator& allocator() const { return *runtime_->allocator(); }

  [[nodiscard]] Tensor product(const Tensor& a, const Tensor& b);
  /// `sum`, plus the transpose of `rows` times `rows`.
  [[nodiscard]] Tensor add_gram(const Tensor& sum, const Tensor& rows);
  /// Of each row.
  [[nodiscard]] Tensor softmax(const Tensor& logits);

  /// Shares `0..count` among threads. `visit` is a parallel task.
  void for_ranges(size_t count, RangeVisitor visit) const;

 private:
  [[nodiscard]] Tensor run(InlineGraph& graph, std::initializer_list<Tensor> inputs) const;

  std::shared_ptr<Runtime> runtime_;
  size_t threads_;
  InlineGraph product_;
  InlineGraph gram_;
  InlineGraph softmax_;
};

Tensor float_matrix(Allocator& allocator, size_t rows, size_t columns);
/// Some rows of a float32 matrix, which share its memory.
Tensor rows_of(const Tensor& matrix, size_t first, size_t count);

}  // namespace twinfer::engine::quant
