// Rounds a matrix column by column, so that each makes up for the errors of those before it, as far
// as their inputs are correlated. This is GPTQ (Frantar et al., 2022), in the form that needs no
// inverse (Chee et al., 2023), with the most active columns first.
#pragma once

#include "engine/quantize/compute/matrix_kernels.h"
#include "engine/quantize/rewrite/block_grid.h"

namespace twinfer::engine::quant {

/// The sums of the products of each pair of a layer's input channels, over some rows.
struct Hessian {
  Tensor sums;
  uint64_t rows = 0;
};

class ErrorFeedback {
 public:
  /// Absent if the inputs were all zero, or too large for float32.
  static std::optional<ErrorFeedback> of(const Hessian& hessian, MatrixKernels& kernels);

  /// `weights` and `levels` are [rows, depth], and `grids` [rows, blocks].
  void round(std::span<const float> weights, std::span<const BlockGrid> grids, size_t block_size,
             float top_level, uint8_t* levels, MatrixKernels& kernels) const;

 private:
  ErrorFeedback() = default;
  bool factor(MatrixKernels& kernels);

  std::vector<size_t> order_;  // The columns, from the quietest on. The last is rounded first.
  /// Upper triangular. The transpose of it, times it, is the damped Hessian in that order.
  Tensor factor_;
};

}  // namespace twinfer::engine::quant
