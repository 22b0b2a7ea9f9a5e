#pragma once

// Winograd's transforms mix every pixel of a patch into every output of its tile. An outlier, which
// is a NaN, an infinity or a number so large that they could overflow, would spoil outputs whose
// windows do not hold it. So it enters the transform as zero, and its terms are added directly.

#include <cmath>
#include <cstddef>

#include "engine/backends/cpu/gemm/panels.h"

namespace twinfer::engine {

inline bool is_outlier(float pixel) { return !(std::abs(pixel) < 0x1p56F); }

/// The transformed weights of a layer: for each position of the patch, a packed matrix.
struct WinogradWeights {
  /// Adds one pixel's outliers, times the weights of one tap, to an output pixel's sums.
  void add_outlier_terms(const float* pixel, size_t tap_row, size_t tap_column, float* sums) const;

  const float* data;
  size_t position_stride;
  size_t tile;
  size_t depth;
  size_t filters;
  Panels panels;
};

}  // namespace twinfer::engine
