#pragma once

#include "engine/core/tensor.h"

namespace twinfer::engine::quant {

/// Sums of squares.
struct SignalToNoise {
  /// A tensor of another shape counts as all noise, and a stray NaN or infinity as infinite noise.
  void add(const TensorView& expected, const TensorView& actual);
  /// Just these elements.
  void add(const TensorView& expected, const TensorView& actual, size_t start, size_t length);
  /// Infinite without noise.
  [[nodiscard]] double decibels() const;

  double signal = 0;
  double noise = 0;
};

}  // namespace twinfer::engine::quant
