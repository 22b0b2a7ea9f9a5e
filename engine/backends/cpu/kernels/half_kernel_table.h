// The microkernels of half arithmetic. They keep the rules of kernel_table.h.
//
// Files that are compiled for a newer CPU include this, so it defines no functions.
#pragma once

#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine {

/// Weights come in vectors of so many columns on every target, and a depth is padded to as many.
inline constexpr size_t kHalfLanes = 8;
inline constexpr size_t kHalfTileRows = 4;
inline constexpr size_t kHalfTileVectors = 4;

/// A sum has at most this many terms in float16, and is then added to its total in float32. It
/// decides bits.
inline constexpr size_t kHalfRun = 56;
/// A power of two brings the largest input of each row, and the largest weight of each column, to
/// between 2^4 and 2^5. No run can then overflow, and 18 octaves are left above the subnormals.
inline constexpr int kHalfExponent = 4;
static_assert(kHalfRun << (2 * kHalfExponent + 2) < 65504 && kHalfRun % kHalfLanes == 0);
/// A total meets its row's scale first. That is made so many octaves smaller, and the columns'
/// larger, or the total could overflow on its way to a result that float32 holds.
inline constexpr int kHalfHeadroom = 24;

/// Rows to be rounded side by side. Each is `taps` runs of `tap_depth` floats.
struct HalfRows {
  const float* const* pointers;
  size_t rows;
  size_t taps;
  size_t tap_depth;
  uint16_t* out;  // What follows a row's elements is made zeros. A vector more may be overwritten.
  size_t out_stride;
  float* scales;  // For each row, what undoes its power of two, less the headroom.
};

/// `tiles` tiles of rounded rows, one below the other, against one panel of weights.
struct HalfTiles {
  size_t tiles;
  const uint16_t* input;
  size_t input_stride;
  size_t depth;
  const uint16_t* weights;  // [depth, the tile's columns]
  float* totals;            // Each run is added to these.
  size_t total_stride;
};

struct HalfKernels {
  void (*round_rows)(const HalfRows&);
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array would bring its functions.
  void (*gemm[kHalfTileRows][kHalfTileVectors])(const HalfTiles&);  // [rows - 1][vectors - 1]
  /// Null, unless the instruction set cannot fuse a multiply-add, and these emulate that too.
  const KernelTable* fused;
  const DecoderKernels* decoder;
};

}  // namespace twinfer::engine
