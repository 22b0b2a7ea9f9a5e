// The matrix product of half arithmetic: packing, blocks and threads.
#pragma once

#include "engine/backends/cpu/gemm/gemm.h"

namespace twinfer::engine {

/// Weights as the file has them: `groups` matrices of [taps * tap_depth, columns].
struct HalfSource {
  const float* data;
  size_t groups;
  size_t columns;
  size_t taps;
  size_t tap_depth;
  size_t column_stride;
  size_t tap_stride;
  size_t depth_stride;
};

/// Working space for each of a Cpu's threads.
struct HalfScratch {
  HalfScratch(const Cpu& cpu, size_t tap_count, size_t depth, Scratch& scratch);

  size_t taps;
  size_t tap_depth;
  const float** pointers;
  uint16_t* rows;
  float* floats;  // The totals, and then the rows' scales.
};

class HalfProduct {
 public:
  /// `scales` has a further factor for each column. Absent if a weight is not finite, or is so
  /// near to float32's own limit that its scale would not be.
  static std::optional<HalfProduct> pack(const Cpu& cpu, const HalfSource& source,
                                         const Tensor& scales);

  /// Writes one group's columns of `out = epilogue(rows x weights)`, whose rows have every group's.
  void multiply(const Cpu& cpu, size_t group, size_t rows, LocateRows locate,
                const Epilogue& epilogue, float* out, const HalfScratch& scratch) const;

 private:
  size_t columns_ = 0;
  size_t out_stride_ = 0;
  size_t depth_ = 0;  // Padded.
  Tensor weights_;
  Tensor scales_;
};

}  // namespace twinfer::engine
