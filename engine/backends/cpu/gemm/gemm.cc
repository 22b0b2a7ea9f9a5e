#include "engine/backends/cpu/gemm/gemm.h"

#include <cstring>
#include <utility>

#include "engine/backends/cpu/gemm/panels.h"

namespace twinfer::engine {
namespace {

/// The columns that get their activation together: kBlockRows of them stay in the L2 cache.
constexpr size_t kBlockColumns = 256;

/// The most terms in one run of a sum. Rounding errors grow with a run's length, so long sums add
/// up their runs' totals. It decides bits, so every target has the same. At this depth a panel of
/// weights also stays in the L1 cache.
constexpr size_t kDepthBlock = 128;

Panels panels_of(const KernelTable& kernels, size_t columns) {
  return {kernels.lanes, kernels.tile_vectors, columns};
}

/// Runs `rows` rows: whole tiles, and then a lower one for the rest.
void run_tiles(const KernelTable& kernels, GemmTiles tiles, size_t rows, size_t vectors,
               size_t width_bytes) {
  tiles.tiles = rows / kernels.tile_rows;
  if (tiles.tiles > 0) {
    tiles.prefetch_step = std::min(kCacheLine, ceil_div(width_bytes, tiles.tiles));
    kernels.gemm[kernels.tile_rows - 1][vectors - 1](tiles);
  }
  const size_t done = tiles.tiles * kernels.tile_rows;
  if (done == rows) return;
  tiles.tiles = 1;
  tiles.prefetch_offset +=
      done / kernels.tile_rows * tiles.taps * tiles.depth * tiles.prefetch_step;
  tiles.rows += done * tiles.pointers_per_row;
  tiles.out += done * tiles.out_stride;
  if (tiles.addend) tiles.addend += done * tiles.addend_stride;
  if (tiles.finish.residual) tiles.finish.residual += done * tiles.out_stride;
  kernels.gemm[rows - done - 1][vectors - 1](tiles);
}

/// Runs a block of the depth, and moves `weights` past it.
void run_block(const KernelTable& kernels, GemmTiles tiles, WeightPanels& weights, size_t rows,
               size_t vectors) {
  const size_t width = vectors * kernels.lanes;
  const size_t depth = tiles.taps * tiles.depth;
  const void* const block = weights.data;
  const size_t width_bytes = width * (weights.type == ElementType::float32 ? 4 : 2);
  weights.data = static_cast<const std::byte*>(block) + depth * width_bytes;
  const auto run_on = [&](const float* floats) {
    // The weights that come next are fetched a little at a time, while these are in use.
    tiles.prefetch_offset =
        reinterpret_cast<uintptr_t>(weights.data) - reinterpret_cast<uintptr_t>(floats);
    tiles.weights = floats;
    run_tiles(kernels, tiles, rows, vectors, width_bytes);
  };
  if (weights.type == ElementType::float32) return run_on(static_cast<const float*>(block));
  constexpr size_t kWidest = kMostTileVectors * kMostLanes;
  alignas(kCacheLine) std::array<float, kDepthBlock * kWidest> widened;  // NOLINT(*-member-init)
  kernels.widen_halves(static_cast<const uint16_t*>(block), weights.type == ElementType::bfloat16,
                       weights.scales, depth, width, widened.data());
  run_on(widened.data());
}

}  // namespace

size_t run_length(size_t depth) { return even_share(depth, kDepthBlock); }

// Each block of the depth adds its sums to those that the last one stored.
void multiply_panel(const KernelTable& kernels, GemmTiles tiles, WeightPanels weights, size_t rows,
                    size_t vectors) {
  const size_t taps = tiles.taps;
  const size_t depth = tiles.depth;
  if (taps * depth <= kDepthBlock) return run_block(kernels, tiles, weights, rows, vectors);

  const Finish finish = std::exchange(tiles.finish, {});
  const size_t depth_step = run_length(depth);
  const size_t tap_step = even_share(taps, std::max<size_t>(kDepthBlock / depth, 1));
  for (size_t tap = 0; tap < taps; tap += tap_step) {
    tiles.taps = std::min(tap_step, taps - tap);
    for (tiles.offset = 0; tiles.offset < depth; tiles.offset += depth_step) {
      tiles.depth = std::min(depth_step, depth - tiles.offset);
      if (tap + tiles.taps == taps && tiles.offset + tiles.depth == depth) tiles.finish = finish;
      run_block(kernels, tiles, weights, rows, vectors);
      tiles.addend = tiles.out;
      tiles.addend_stride = tiles.out_stride;
    }
    tiles.rows += tiles.taps;
  }
}

namespace {

void run_panel(const KernelTable& kernels, const Gemm& gemm, const Panels& panels, size_t panel,
               size_t first_row, size_t rows, const GemmScratch& scratch) {
  const size_t column = panels.first_column(panel);
  const size_t offset = first_row * gemm.out_stride + column;
  GemmTiles tiles{.rows = scratch.pointers(),
                  .pointers_per_row = gemm.taps,
                  .taps = gemm.taps,
                  .depth = gemm.tap_depth,
                  .addend = gemm.epilogue.bias ? gemm.epilogue.bias + column : nullptr,
                  .out = gemm.out + offset,
                  .out_stride = gemm.out_stride,
                  .finish = gemm.epilogue.finish(offset)};
  WeightPanels weights = gemm.weights;
  weights.data =
      static_cast<const std::byte*>(weights.data) +
      column * gemm.taps * gemm.tap_depth * (weights.type == ElementType::float32 ? 4 : 2);
  if (weights.scales) weights.scales += column;
  const size_t width = panels.width(panel);
  const size_t columns = std::min(width, gemm.columns - column);
  if (columns == width) return multiply_panel(kernels, tiles, weights, rows, panels.vectors(panel));

  // Kernels store whole vectors. If the last column falls inside a vector, they write to a staging
  // buffer, from which the real columns are copied.
  tiles.out = scratch.staging();
  tiles.out_stride = width;
  if (tiles.finish.residual) {
    float* residual = scratch.staging() + rows * width;
    std::memset(residual, 0, rows * width * sizeof(float));
    kernels.copy_matrix(tiles.finish.residual, gemm.out_stride, 1, rows, columns, residual, width);
    tiles.finish.residual = residual;
  }
  multiply_panel(kernels, tiles, weights, rows, panels.vectors(panel));
  kernels.copy_matrix(tiles.out, width, 1, rows, columns, gemm.out + offset, gemm.out_stride);
}

/// Runs a product of one row on as many panels from `first` on as its kernel takes, and counts
/// them.
size_t run_row(const KernelTable& kernels, const Gemm& gemm, const Panels& panels, size_t first,
               size_t end, const float* const* taps) {
  if (gemm.rows > 1 || gemm.tap_depth == 0 || gemm.weights.type != ElementType::float32) return 0;
  // Taps that follow one another are one row, if its runs are those of multiply_panel.
  size_t run = run_length(gemm.tap_depth);
  for (size_t tap = 1; tap < gemm.taps; ++tap) {
    if (taps[tap] != taps[tap - 1] + gemm.tap_depth || gemm.tap_depth % run != 0) return 0;
  }
  run *= even_share(gemm.taps, std::max<size_t>(kDepthBlock / gemm.tap_depth, 1));
  const size_t depth = gemm.taps * gemm.tap_depth;
  while (end > first && (panels.vectors(end - 1) < kernels.tile_vectors ||
                         panels.first_column(end) > gemm.columns))
    --end;
  const size_t groups = (end - first) / kernels.row_panels;
  const size_t column = panels.first_column(first);
  kernels.gemm_row(
      {taps[0], depth, run, static_cast<const float*>(gemm.weights.data) + column * depth, groups,
       gemm.epilogue.from(column, column).bias, gemm.out + column, gemm.epilogue.finish(column)});
  return groups * kernels.row_panels;
}

void pack_panel(const KernelTable& kernels, const MatrixView& matrix, size_t column, size_t width,
                float* to) {
  if (matrix.rows == 0) return;
  const size_t columns = std::min(width, matrix.columns - column);
  if (columns < width) std::memset(to, 0, matrix.rows * width * sizeof(float));
  kernels.copy_matrix(matrix.data + column * matrix.column_stride, matrix.row_stride,
                      matrix.column_stride, matrix.rows, columns, to, width);
}

Cpu packing_team(const Cpu& cpu, const MatrixView& matrix) {
  return cpu.for_tasks(kOperationsPerElement * matrix.rows * matrix.columns,
                       panels_of(cpu.kernels(), matrix.columns).count());
}

}  // namespace

uint64_t packed_size(const KernelTable& kernels, size_t depth, size_t columns) {
  return uint64_t{depth} * round_up(columns, kernels.lanes);
}

void pack(const KernelTable& kernels, const MatrixView& matrix, float* to) {
  const Panels panels = panels_of(kernels, matrix.columns);
  for (size_t panel = 0; panel < panels.count(); ++panel) {
    const size_t column = panels.first_column(panel);
    pack_panel(kernels, matrix, column, panels.width(panel), to + column * matrix.rows);
  }
}

void pack(const Cpu& cpu, const MatrixView& matrix, float* to) {
  const Panels panels = panels_of(cpu.kernels(), matrix.columns);
  packing_team(cpu, matrix).for_ranges(panels.count(), [&](size_t begin, size_t end) {
    for (size_t panel = begin; panel < end; ++panel) {
      const size_t column = panels.first_column(panel);
      pack_panel(cpu.kernels(), matrix, column, panels.width(panel), to + column * matrix.rows);
    }
  });
}

void visit_panels(const Cpu& cpu, const MatrixView& matrix,
                  FunctionRef<void(const float*, size_t, size_t)> visit) {
  const Panels panels = panels_of(cpu.kernels(), matrix.columns);
  const Cpu team = packing_team(cpu, matrix);
  const size_t floats = matrix.rows * panels.width(0);
  const Tensor packed(cpu.context().allocator, ElementType::float32,
                      Shape{static_cast<int64_t>(team.threads()), static_cast<int64_t>(floats)});
  team.for_each(panels.count(), [&](size_t panel, size_t thread) {
    float* const own = packed.as<float>() + thread * floats;
    pack_panel(cpu.kernels(), matrix, panels.first_column(panel), panels.width(panel), own);
    visit(own, panels.first_column(panel), panels.width(panel));
  });
}

GemmScratch::GemmScratch(const Cpu& cpu, size_t taps, Scratch& scratch)
    : pointer_count_(kBlockRows * taps),
      staging_count_(2 * kBlockRows * cpu.kernels().tile_vectors * cpu.kernels().lanes),
      pointers_(scratch.take<const float*>(uint64_t{cpu.threads()} * kBlockRows * taps)),
      staging_(scratch.take<float>(cpu.threads() * staging_count_)) {}

GemmScratch GemmScratch::of_thread(size_t thread) const {
  GemmScratch part = *this;
  part.pointers_ += thread * pointer_count_;
  part.staging_ += thread * staging_count_;
  return part;
}

void multiply(const Cpu& cpu, const Gemm& gemm, LocateRows locate, const GemmScratch& scratch) {
  if (gemm.rows == 0 || gemm.columns == 0) return;
  const KernelTable& kernels = cpu.kernels();
  const Cpu team = cpu.for_work(uint64_t{gemm.rows} * gemm.columns * gemm.taps * gemm.tap_depth);
  const size_t tasks = team.threads() > 1 ? team.threads() * kTasksPerThread : 1;

  // Threads first share out the columns, so that each reads its own weights, and then the rows.
  const Panels panels = panels_of(kernels, gemm.columns);
  const size_t most_panels =
      std::min(kBlockColumns / panels.width(0),
               ceil_div(panels.count(), ceil_div(tasks, ceil_div(gemm.rows, kBlockRows))));
  const size_t block_panels =
      round_up(even_share(panels.count(), most_panels), gemm.rows == 1 ? kernels.row_panels : 1);
  const size_t column_blocks = ceil_div(panels.count(), block_panels);
  const size_t most_rows =
      std::min(kBlockRows, ceil_div(gemm.rows, ceil_div(tasks, column_blocks)));
  const size_t block_rows = round_up(even_share(gemm.rows, most_rows), kernels.tile_rows);

  team.for_each(ceil_div(gemm.rows, block_rows) * column_blocks, [&](size_t task, size_t thread) {
    const GemmScratch own = scratch.of_thread(thread);
    const size_t first_row = task / column_blocks * block_rows;
    const size_t rows = std::min(block_rows, gemm.rows - first_row);
    locate(first_row, rows, own.pointers());
    const size_t first_panel = task % column_blocks * block_panels;
    const size_t end_panel = std::min(first_panel + block_panels, panels.count());
    const size_t done = run_row(kernels, gemm, panels, first_panel, end_panel, own.pointers());
    for (size_t panel = first_panel + done; panel < end_panel; ++panel) {
      run_panel(kernels, gemm, panels, panel, first_row, rows, own);
    }
    const size_t column = panels.first_column(first_panel);
    const size_t columns = std::min(panels.first_column(end_panel), gemm.columns) - column;
    gemm.epilogue.from(0, column).second_pass(
        kernels, gemm.out + first_row * gemm.out_stride + column, rows, columns, gemm.out_stride);
  });
}

void multiply(const Cpu& cpu, const Gemm& gemm, const float* rows, size_t row_stride,
              const GemmScratch& scratch) {
  const auto locate = [&](size_t first, size_t count, const float** pointers) {
    for (size_t i = 0; i < count; ++i) pointers[i] = rows + (first + i) * row_stride;
  };
  multiply(cpu, gemm, locate, scratch);
}

}  // namespace twinfer::engine
