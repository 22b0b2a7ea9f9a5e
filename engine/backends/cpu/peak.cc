// Every row of a tile is read from one place and written to one place, so all stays in cache.
#include "engine/backends/cpu/peak.h"

namespace twinfer::engine {
namespace {

constexpr size_t kPanelBytes = 16384;  // Half of the smallest L1 cache.
constexpr size_t kTiles = 16;
constexpr size_t kApart = 1024;  // The elements from one thread's output to the next's.
constexpr double kRoundMilliseconds = 4;
constexpr int kRounds = 12;

/// `call` does so many multiply-adds. The best round is the one that nothing disturbed.
double best_rate(const GraphContext& context, size_t multiply_adds,
                 FunctionRef<void(size_t thread)> call) {
  const size_t threads = context.threads();
  size_t calls = 1;
  double best = 0;
  for (int round = 0; round < kRounds;) {
    const double start = context.platform.milliseconds();
    context.platform.parallel_for(threads, threads, [&](size_t, size_t thread) {
      for (size_t i = 0; i < calls; ++i) call(thread);
    });
    const double milliseconds = context.platform.milliseconds() - start;
    if (milliseconds < kRoundMilliseconds) {
      calls *= 2;
      continue;
    }
    const auto work = static_cast<double>(uint64_t{multiply_adds} * calls * threads);
    best = std::max(best, 2e3 * work / milliseconds);
    ++round;
  }
  return best;
}

template <class T>
Tensor zeros_of(const GraphContext& context, size_t count) {
  return zeros(context.allocator, ElementType::uint8,
               Shape{static_cast<int64_t>(count * sizeof(T))});
}

}  // namespace

double measure_peak(const KernelTable& kernels, const GraphContext& context) {
  const size_t rows = kTiles * kernels.tile_rows;
  const size_t columns = kernels.tile_vectors * kernels.lanes;
  const size_t depth = kPanelBytes / sizeof(float) / columns;
  const Tensor weights = zeros_of<float>(context, depth * columns);
  const Tensor row = zeros_of<float>(context, depth);
  const Tensor out = zeros_of<float>(context, context.threads() * kApart);
  const std::vector<const float*> pointers(rows, row.as<float>());
  return best_rate(context, rows * depth * columns, [&](size_t thread) {
    kernels.gemm[kernels.tile_rows - 1][kernels.tile_vectors - 1](
        {.tiles = kTiles,
         .rows = pointers.data(),
         .pointers_per_row = 1,
         .taps = 1,
         .depth = depth,
         .weights = weights.as<float>(),
         .out = out.as<float>() + thread * kApart});
  });
}

double measure_peak(const IntegerProducts& products, const GraphContext& context) {
  const size_t rows = kTiles * products.tile_groups * products.row_group;
  const size_t columns = products.tile_vectors * products.lanes;
  const size_t steps = kPanelBytes / columns / products.step_depth;
  const size_t depth = steps * products.step_depth;
  const Tensor weights = zeros_of<int8_t>(context, depth * columns);
  const Tensor group = zeros_of<uint16_t>(context, products.row_group * depth + kPackingSlack);
  const Tensor initial = zeros_of<int32_t>(context, columns);
  const Tensor out = zeros_of<int32_t>(context, context.threads() * kApart);
  return best_rate(context, rows * depth * columns, [&](size_t thread) {
    products.gemm[products.tile_groups - 1][products.tile_vectors - 1](
        {.tiles = kTiles,
         .input = group.as<uint8_t>(),
         .steps = steps,
         .weights = weights.as<int8_t>(),
         .initial = initial.as<int32_t>(),
         .out = out.as<int32_t>() + thread * kApart});
  });
}

}  // namespace twinfer::engine
