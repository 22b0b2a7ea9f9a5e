// The matrix product under dense layers, convolution and attention: packing, blocks and threads.
#pragma once

#include "engine/backends/cpu/cpu.h"
#include "engine/backends/cpu/gemm/epilogue.h"
#include "engine/backends/cpu/gemm/packed_weights.h"

namespace twinfer::engine {

/// The rows that pass over a panel of weights while it is in cache. Every tile height divides it.
inline constexpr size_t kBlockRows = 144;

struct MatrixView {
  const float* data;
  size_t rows;
  size_t columns;
  size_t row_stride;
  size_t column_stride;
};

/// The floats that a packed matrix of [depth, columns] takes.
uint64_t packed_size(const KernelTable& kernels, size_t depth, size_t columns);
/// Cuts a matrix into panels, each as wide as a tile and stored row by row.
void pack(const KernelTable& kernels, const MatrixView& matrix, float* to);
/// The same, on all threads.
void pack(const Cpu& cpu, const MatrixView& matrix, float* to);
/// Packs each panel in a parallel task, for a caller that rearranges it while it is in cache.
void visit_panels(const Cpu& cpu, const MatrixView& matrix,
                  FunctionRef<void(const float* panel, size_t first_column, size_t width)> visit);

/// `out = epilogue(rows x weights)`. Each row is `taps` runs of `tap_depth` elements.
struct Gemm {
  size_t rows = 0;
  size_t taps = 1;
  size_t tap_depth = 0;
  WeightPanels weights;
  size_t columns = 0;
  float* out = nullptr;
  size_t out_stride = 0;
  Epilogue epilogue;
};

/// Working space for each of a Cpu's threads.
class GemmScratch {
 public:
  GemmScratch(const Cpu& cpu, size_t taps, Scratch& scratch);
  /// One thread's part of the scratch memory, for a product that runs on that thread alone.
  [[nodiscard]] GemmScratch of_thread(size_t thread) const;

  [[nodiscard]] const float** pointers() const { return pointers_; }
  [[nodiscard]] float* staging() const { return staging_; }

 private:
  size_t pointer_count_;
  size_t staging_count_;
  const float** pointers_;
  float* staging_;
};

/// So many rows against one panel of so many vectors, on this thread. Long sums are cut into runs.
void multiply_panel(const KernelTable& kernels, GemmTiles tiles, WeightPanels weights, size_t rows,
                    size_t vectors);
/// The length of those runs, for a row of this depth.
size_t run_length(size_t depth);

/// Writes a pointer for each tap of each row from `first` on.
using LocateRows = FunctionRef<void(size_t first, size_t count, const float** pointers)>;

void multiply(const Cpu& cpu, const Gemm& gemm, LocateRows locate, const GemmScratch& scratch);
/// For rows that are evenly spaced.
void multiply(const Cpu& cpu, const Gemm& gemm, const float* rows, size_t row_stride,
              const GemmScratch& scratch);

}  // namespace twinfer::engine
