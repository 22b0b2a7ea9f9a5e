#include "engine/backends/cpu/half/half_product.h"

#include <cmath>

#include "engine/backends/cpu/gemm/panels.h"

namespace twinfer::engine {
namespace {

constexpr size_t kHalfPanel = kHalfTileVectors * kHalfLanes;
/// So many rows of totals, and a panel of weights this deep, share the L1 cache.
constexpr size_t kHalfBlockRows = 72;
constexpr size_t kHalfBlockDepth = 5 * kHalfRun;
constexpr size_t kHalfBlockFloats = kHalfBlockRows * (kHalfPanel + 2) + kMostLanes;

/// For so many rounded rows.
uint64_t rounded_size(size_t rows, size_t depth) {
  return uint64_t{rows} * round_up(depth, kHalfLanes) + kCacheLine / 2;
}

/// Runs whole tiles, and then a lower one for the rest.
void run_half_tiles(const HalfKernels& kernels, HalfTiles tiles, size_t rows, size_t vectors) {
  tiles.tiles = rows / kHalfTileRows;
  kernels.gemm[kHalfTileRows - 1][vectors - 1](tiles);
  const size_t done = tiles.tiles * kHalfTileRows;
  if (done == rows) return;
  tiles.tiles = 1;
  tiles.input += done * tiles.input_stride;
  tiles.totals += done * tiles.total_stride;
  kernels.gemm[rows - done - 1][vectors - 1](tiles);
}

}  // namespace

HalfScratch::HalfScratch(const Cpu& cpu, size_t tap_count, size_t depth, Scratch& scratch)
    : taps(tap_count),
      tap_depth(depth),
      pointers(scratch.take<const float*>(uint64_t{cpu.threads()} * kHalfBlockRows * taps)),
      rows(scratch.take<uint16_t>(cpu.threads() * rounded_size(kHalfBlockRows, taps * depth))),
      floats(scratch.take<float>(cpu.threads() * kHalfBlockFloats)) {}

// A column of weights is rounded as a row of inputs is.
std::optional<HalfProduct> HalfProduct::pack(const Cpu& cpu, const HalfSource& source,
                                             const Tensor& scales) {
  Allocator& allocator = cpu.context().allocator;
  const size_t depth = source.taps * source.tap_depth;
  const size_t padded = round_up(depth, kHalfLanes);
  const size_t group_size = padded * round_up(source.columns, kHalfLanes);
  const Panels panels(kHalfLanes, kHalfTileVectors, source.columns);
  const Cpu team = cpu.for_tasks(kOperationsPerElement * source.groups * group_size,
                                 source.groups * panels.count());
  const auto size_of = [](uint64_t count) { return Shape{static_cast<int64_t>(count)}; };
  const Tensor weights =
      zeros(allocator, ElementType::float16, size_of(source.groups * group_size));
  const Tensor floats(allocator, ElementType::float32, size_of(uint64_t{team.threads()} * depth));
  const Tensor halves(allocator, ElementType::float16,
                      size_of(team.threads() * rounded_size(1, depth)));

  team.for_each(source.groups * panels.count(), [&](size_t task, size_t thread) {
    const size_t group = task / panels.count();
    const size_t first = panels.first_column(task % panels.count());
    const size_t width = panels.width(task % panels.count());
    float* const column = floats.as<float>() + thread * depth;
    uint16_t* const rounded = halves.as<uint16_t>() + thread * rounded_size(1, depth);
    for (size_t i = 0; i < std::min(width, source.columns - first); ++i) {
      const size_t index = group * source.columns + first + i;
      cpu.kernels().copy_matrix(source.data + index * source.column_stride, source.tap_stride,
                                source.depth_stride, source.taps, source.tap_depth, column,
                                source.tap_depth);
      float scale = 0;
      cpu.half().round_rows({&column, 1, 1, depth, rounded, padded, &scale});
      scales.as<float>()[index] *= scale * static_cast<float>(uint64_t{1} << 2 * kHalfHeadroom);
      uint16_t* const to = weights.as<uint16_t>() + group * group_size + first * padded + i;
      for (size_t k = 0; k < depth; ++k) to[k * width] = rounded[k];
    }
  });
  const auto is_finite = [](float scale) { return std::isfinite(scale); };
  if (!std::ranges::all_of(std::span(scales.as<float>(), scales.size()), is_finite)) return {};

  HalfProduct product;
  product.columns_ = source.columns;
  product.out_stride_ = source.groups * source.columns;
  product.depth_ = padded;
  product.weights_ = cpu.context().keep_weight(weights);
  product.scales_ = cpu.context().keep_weight(scales);
  return product;
}

void HalfProduct::multiply(const Cpu& cpu, size_t group, size_t rows, LocateRows locate,
                           const Epilogue& epilogue, float* out, const HalfScratch& scratch) const {
  if (rows == 0) return;
  // Each task rounds its rows, so threads share out the columns only where rows are few.
  const Cpu team = cpu.for_work(uint64_t{rows} * columns_ * depth_);
  const Panels panels(kHalfLanes, kHalfTileVectors, columns_);
  const size_t block_rows = round_up(even_share(rows, kHalfBlockRows), kHalfTileRows);
  const size_t row_blocks = ceil_div(rows, block_rows);
  const size_t task_panels =
      ceil_div(panels.count(), row_blocks < team.threads() * kTasksPerThread ? team.threads() : 1);
  const size_t splits = ceil_div(panels.count(), task_panels);
  const uint16_t* const weights =
      weights_.as<uint16_t>() + group * depth_ * round_up(columns_, kHalfLanes);

  team.for_each(row_blocks * splits, [&](size_t task, size_t thread) {
    const size_t first_row = task / splits * block_rows;
    const size_t count = std::min(block_rows, rows - first_row);
    const float** const pointers = scratch.pointers + thread * kHalfBlockRows * scratch.taps;
    uint16_t* const rounded = scratch.rows + thread * rounded_size(kHalfBlockRows, depth_);
    float* const totals = scratch.floats + thread * kHalfBlockFloats;
    float* const row_scales = totals + kHalfBlockRows * kHalfPanel + kMostLanes;
    locate(first_row, count, pointers);
    cpu.half().round_rows(
        {pointers, count, scratch.taps, scratch.tap_depth, rounded, depth_, row_scales});

    const size_t end = std::min((task % splits + 1) * task_panels, panels.count());
    for (size_t panel = task % splits * task_panels; panel < end; ++panel) {
      const size_t first = panels.first_column(panel);
      const size_t width = panels.width(panel);
      std::fill_n(totals, count * width, 0.F);
      for (size_t k = 0; k < depth_; k += kHalfBlockDepth) {
        run_half_tiles(cpu.half(),
                       {0, rounded + k, depth_, std::min(kHalfBlockDepth, depth_ - k),
                        weights + first * depth_ + k * width, totals, width},
                       count, panels.vectors(panel));
      }
      const size_t channel = group * columns_ + first;
      const size_t offset = first_row * out_stride_ + channel;
      const size_t columns = std::min(width, columns_ - first);
      cpu.quantized().sums_to_floats({totals, true, count, columns, width, row_scales,
                                      scales_.as<float>() + channel, epilogue.bias + channel},
                                     epilogue.finish(offset), out_stride_, out + offset,
                                     out_stride_);
      epilogue.from(0, channel)
          .second_pass(cpu.kernels(), out + offset, count, columns, out_stride_);
    }
  });
}

}  // namespace twinfer::engine
