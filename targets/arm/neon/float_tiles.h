// The float product of kernels/gemm.h, with the same bits, around a schedule for NEON.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"
#include "targets/arm/neon/schedules.h"

namespace twinfer::engine {

template <class V>
struct FloatLanes {
  static constexpr size_t kLanes = 4;
  static constexpr bool kFuses = V::kIsFused;

  template <size_t kLane>
  [[gnu::always_inline]] static Register multiply(Register weights, Register inputs) {
    Register product;
    asm volatile("fmul %0.4s, %1.4s, %2.s[%3]"
                 : "=w"(product)
                 : "w"(weights), "w"(inputs), "n"(kLane));
    return product;
  }
  [[gnu::always_inline]] static Register add(Register sum, Register product) {
    asm volatile("fadd %0.4s, %0.4s, %1.4s" : "+w"(sum) : "w"(product));
    return sum;
  }

  template <size_t kLane>
  [[gnu::always_inline]] static Register multiply_add(Register sum, Register weights,
                                                      Register inputs) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(weights), "w"(inputs), "n"(kLane));
    return sum;
  }
};

/// Adds rows that lie `stride` floats apart.
template <size_t kRows, size_t kVectors>
[[gnu::always_inline]] static inline void add_rows(Tile<kRows, kVectors>& tile, const void* from,
                                                   size_t stride) {
  unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
    Register row[kVectors];
    load_and_advance<kVectors>(row, from, stride * sizeof(float));
    for (size_t v = 0; v < kVectors; ++v) tile.sums[kRow][v] += row[v];
  });
}

template <class V, class Schedule, size_t kRows, size_t kVectors>
[[gnu::flatten]] void float_tiles(const GemmTiles& g) {
  Tile<kRows, kVectors> tile;
  tile.ahead = reinterpret_cast<uintptr_t>(g.weights) + g.prefetch_offset;
  tile.prefetch_step = 4 * g.prefetch_step;
  const Register start = V::splat(g.addend ? -0.F : 0.F);

  for (size_t top = 0; top < g.tiles * kRows; top += kRows) {
    unrolled<kRows * kVectors>([&]<size_t kAt>() __attribute__((always_inline)) {
      tile.sums[kAt % kRows][kAt / kRows] = start;
    });
    tile.weights = g.weights;
    const float* const* pointer = g.rows + top * g.pointers_per_row;
    for (const float* const* end = pointer + g.taps; pointer != end; ++pointer) {
      for (size_t r = 0; r < kRows; ++r) tile.rows[r] = pointer[r * g.pointers_per_row] + g.offset;
      Schedule::multiply(tile, g.depth);
    }

    if (g.addend) add_rows(tile, g.addend + top * g.addend_stride, g.addend_stride);
    const size_t stride = g.out_stride;
    if (g.finish.residual) add_rows(tile, g.finish.residual + top * stride, stride);
    if (g.finish.clamps) {
      Register all[kRows * kVectors];
      unrolled<kRows * kVectors>([&]<size_t kAt>() __attribute__((always_inline)) {
        all[kAt] = tile.sums[kAt % kRows][kAt / kRows];
      });
      V::template clamp_each<kRows * kVectors>(all, g.finish.low, g.finish.high);
      unrolled<kRows * kVectors>([&]<size_t kAt>() __attribute__((always_inline)) {
        tile.sums[kAt % kRows][kAt / kRows] = all[kAt];
      });
    }
    float* out = g.out + top * stride;
    unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
      store_row<kVectors>(out + kRow * stride, tile.sums[kRow]);
    });
  }
}

}  // namespace twinfer::engine
