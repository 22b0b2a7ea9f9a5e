// Half arithmetic on the float16 units of ARMv8.2.
#include "engine/backends/cpu/kernels/half_products.h"
#include "targets/arm/neon/schedules.h"
#include "targets/arm/neon/vector.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Neon : NeonVector<Neon, true> {};

struct HalfLanes {
  static constexpr size_t kLanes = kHalfLanes;
  static constexpr bool kFuses = true;

  /// Only the lower 16 registers can give a lane of 16 bits.
  template <size_t kLane>
  [[gnu::always_inline]] static Register multiply_add(Register sum, Register weights,
                                                      Register inputs) {
    asm volatile("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(weights), "x"(inputs), "n"(kLane));
    return sum;
  }
};

template <class Schedule, size_t kRows, size_t kVectors>
[[gnu::flatten]] void half_tiles(const HalfTiles& arguments) {
  const HalfTiles g = arguments;
  Tile<kRows, kVectors> tile;
  tile.ahead = reinterpret_cast<uintptr_t>(g.weights + g.depth * kVectors * kHalfLanes);
  tile.prefetch_step = 64;
  for (size_t top = 0; top < g.tiles * kRows; top += kRows) {
    for (size_t r = 0; r < kRows; ++r) tile.rows[r] = g.input + (top + r) * g.input_stride;
    tile.weights = g.weights;
    for (size_t left = g.depth, count = 0; left > 0; left -= count) {
      count = left < kHalfRun ? left : kHalfRun;
      unrolled<kRows * kVectors>([&]<size_t kAt>() __attribute__((always_inline)) {
        tile.sums[kAt / kVectors][kAt % kVectors] = Register{};
      });
      Schedule::multiply(tile, count);
      unrolled<kRows * kVectors>([&]<size_t kAt>() __attribute__((always_inline)) {
        const float16x8_t sum = vreinterpretq_f16_f32(tile.sums[kAt / kVectors][kAt % kVectors]);
        float* const totals =
            g.totals + (top + kAt / kVectors) * g.total_stride + kAt % kVectors * kHalfLanes;
        Register pair[2];
        load_row<2>(pair, totals);
        pair[0] += vcvt_f32_f16(vget_low_f16(sum));
        pair[1] += vcvt_high_f32_f16(sum);
        store_row<2>(totals, pair);
      });
    }
  }
}

constexpr HalfKernels kKernels = [] {
  HalfKernels table{.round_rows = kernels::round_rows<Neon>};
  unrolled<kHalfTileRows * kHalfTileVectors>([&]<size_t kIndex>() __attribute__((always_inline)) {
    constexpr size_t kRow = kIndex / kHalfTileVectors;
    constexpr size_t kVector = kIndex % kHalfTileVectors;
    table.gemm[kRow][kVector] = half_tiles<WideLoads<HalfLanes>, kRow + 1, kVector + 1>;
  });
  return table;
}();

}  // namespace

constinit const HalfKernels kNeonHalf = kKernels;
constinit const HalfKernels kNeonHalfA55 = []() noexcept {
  HalfKernels table = kKernels;
  table.gemm[3][3] = half_tiles<SplitLoads<HalfLanes>, 4, 4>;
  return table;
}();

}  // namespace twinfer::engine
