#pragma once

// Winograd's transforms mix every pixel of a patch into every output of its tile. An outlier, which
// is a NaN, an infinity or a number so large that they could overflow, would spoil outputs whose
// windows do not hold it. So it enters the transform as zero, and its terms are added directly.

#include <cmath>
#include <span>

#include "engine/backends/cpu/gemm/panels.h"
#include "engine/backends/cpu/kernels/winograd_points.h"

namespace twinfer::engine {

inline bool is_outlier(float pixel) { return !(std::abs(pixel) < 0x1p56F); }

/// The positions of F(m, r) along one axis.
struct WinogradAxis {
  [[nodiscard]] size_t positions() const { return 2 * pairs + (has_zero ? 2 : 1); }
  /// What a tap adds to a transformed weight, which is a sum of such terms.
  [[nodiscard]] double share_of_tap(size_t tap, size_t position) const;
  /// The reverse: a tap is the sum of its transformed weights, each times this.
  [[nodiscard]] double share_of_position(size_t position, size_t tap) const;

  size_t pairs;
  bool has_zero;
  size_t taps;
};

/// One of the transformed weights that add up to a tap. The layers keep no other copy.
struct WeightTerm {
  const float* matrix;  // Packed.
  size_t depth;
  size_t first_row;  // That of the first channel.
  double factor;
};

/// Adds one pixel's outliers, times the weights of one tap, to an output pixel's sums.
void add_outlier_terms(std::span<const float> pixel, std::span<const WeightTerm> tap,
                       const Panels& panels, std::span<float> sums);

}  // namespace twinfer::engine
