#pragma once

#include "engine/backends/cpu/elementwise/map_runner.h"
#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine {

/// What follows a sum of products. A kernel clamps in its registers. Any other activation, and then
/// the map, is a second pass over each small block, while that is still in cache.
struct Epilogue {
  const float* bias = nullptr;      // A whole vector can be read from any channel on.
  const float* residual = nullptr;  // Laid out like the output.
  Activation activation;
  const MapRunner* map = nullptr;
  size_t first_channel = 0;  // That of the bias, for the map.

  /// For the part of the output that starts at this offset, so many channels further on.
  [[nodiscard]] Epilogue from(size_t offset, size_t channels = 0) const {
    return {bias ? bias + channels : nullptr, residual ? residual + offset : nullptr, activation,
            map, first_channel + channels};
  }

  /// For a kernel whose output starts at this offset.
  [[nodiscard]] Finish finish(size_t offset) const {
    return {residual ? residual + offset : nullptr,
            activation.kind == Activation::Kind::clamp && is_clamp_at_most(activation),
            activation.alpha, activation.beta};
  }

  /// A row of the block may span several pixels.
  void second_pass(const KernelTable& kernels, float* block, size_t rows, size_t columns,
                   size_t stride) const {
    if (!is_clamp_at_most(activation))
      kernels.activate(activation, block, block, rows, columns, stride);
    if (!map) return;
    if (columns == stride) return map->run_in_place(block, first_channel, rows * columns);
    for (size_t row = 0; row < rows; ++row)
      map->run_in_place(block + row * stride, first_channel, columns);
  }

  /// For sums that already have their bias, and are in memory.
  void all_but_bias(const KernelTable& kernels, float* out, size_t count) const {
    if (residual) kernels.add({out, 1}, {residual, 1}, out, count);
    if (finish(0).clamps) kernels.activate(activation, out, out, 1, count, 0);
    second_pass(kernels, out, 1, count, 0);
  }
};

}  // namespace twinfer::engine
