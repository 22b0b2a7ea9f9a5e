#pragma once

#include "engine/backends/cpu/kernels/kernel_table.h"
#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine {

/// What follows a sum of products. A kernel clamps in its registers. Any other activation is a
/// second pass over each small block, while that is still in the L1 cache.
struct Epilogue {
  const float* bias = nullptr;      // A whole vector can be read from any channel on.
  const float* residual = nullptr;  // Laid out like the output.
  Activation activation;

  [[nodiscard]] bool needs_second_pass() const { return !is_clamp_at_most(activation); }

  /// For the part of the output that starts at this offset.
  [[nodiscard]] Epilogue from(size_t offset) const {
    return {bias, residual ? residual + offset : nullptr, activation};
  }

  /// For a kernel whose output starts at this offset.
  [[nodiscard]] Finish finish(size_t offset) const {
    return {residual ? residual + offset : nullptr,
            activation.kind == Activation::Kind::clamp && !needs_second_pass(), activation.alpha,
            activation.beta};
  }

  void second_pass(const KernelTable& kernels, float* block, size_t rows, size_t columns,
                   size_t stride) const {
    if (needs_second_pass()) kernels.activate(activation, block, block, rows, columns, stride);
  }

  /// For sums that already have their bias, and are in memory.
  void all_but_bias(const KernelTable& kernels, float* out, size_t count) const {
    if (residual) kernels.add({out, 1}, {residual, 1}, out, count);
    if (finish(0).clamps || needs_second_pass())
      kernels.activate(activation, out, out, 1, count, 0);
  }
};

}  // namespace twinfer::engine
