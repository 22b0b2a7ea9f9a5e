// The matrix product's microkernel. It vectorises across columns and takes the depth in order, so
// neither the tile nor the vector width can change a bit.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V, size_t kRows, size_t kVectors>
[[gnu::flatten]] void gemm(const GemmTiles& arguments) {
  constexpr size_t kWidth = kVectors * V::kLanes;
  const GemmTiles& g = arguments;
  uintptr_t ahead = reinterpret_cast<uintptr_t>(g.weights) + g.prefetch_offset;

  // Only -0 leaves every addend as it is.
  const float start = g.addend ? -0.F : 0.F;

  for (size_t top = 0; top < g.tiles * kRows; top += kRows) {
    Float<V> sums[kRows][kVectors];
    for (size_t r = 0; r < kRows; ++r) {
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = V::splat(start);
    }

    const float* weights = g.weights;
    for (size_t tap = 0; tap < g.taps; ++tap) {
      const float* rows[kRows];
      for (size_t r = 0; r < kRows; ++r) {
        rows[r] = g.rows[(top + r) * g.pointers_per_row + tap] + g.offset;
      }
      const auto step = [&](const float* of_step, size_t at) {
        Float<V> w[kVectors];
        for (size_t v = 0; v < kVectors; ++v) w[v] = V::load(of_step + v * V::kLanes);
        for (size_t r = 0; r < kRows; ++r) {
          const Float<V> x = V::splat(rows[r][at]);
          for (size_t v = 0; v < kVectors; ++v) sums[r][v] = V::mul_add(x, w[v], sums[r][v]);
        }
      };
      if constexpr (V::kStepsAtOnce > 1 && (kRows == V::kTileRows || kVectors == V::kTileVectors)) {
        if (g.depth == 0) break;
        const float* next = weights;
        weights += g.depth * kWidth;
        take_steps<V, V::kStepsAtOnce>(
            g.depth, [&](size_t i) { step(next + i * kWidth, i); },
            [&] {
              move_on<V>(next, V::kStepsAtOnce * kWidth);
              for (const float*& row : rows) move_on<V>(row, V::kStepsAtOnce);
            });
      } else {
        for (size_t k = 0; k < g.depth; ++k, weights += kWidth, ahead += g.prefetch_step) {
          V::prefetch(ahead);
          step(weights, k);
        }
      }
    }

    if (g.addend) {
      for (size_t r = 0; r < kRows; ++r) {
        for (size_t v = 0; v < kVectors; ++v)
          sums[r][v] += V::load(g.addend + (top + r) * g.addend_stride + v * V::kLanes);
      }
    }
    const Finish finish = g.finish;
    float* const out = g.out;
    const size_t stride = g.out_stride;
    for (size_t r = 0; r < kRows; ++r) {
      for (size_t v = 0; v < kVectors; ++v) {
        finish_and_store<V>(sums[r][v], finish, out, (top + r) * stride, Whole<V>{v * V::kLanes});
      }
    }
  }
}

/// Eight sums hide the latency of a multiply-add.
template <class V>
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
inline constexpr size_t kRowPanels = V::kTileVectors == 2   ? 4
                                     : V::kTileVectors == 3 ? 3
                                                            : 2;

template <class V>
[[gnu::flatten]] void gemm_row(const GemmRow& arguments) {
  constexpr size_t kWidth = V::kTileVectors * V::kLanes;
  constexpr size_t kVectors = kRowPanels<V> * V::kTileVectors;
  const GemmRow g = arguments;
  const size_t panel_floats = g.depth * kWidth;
  for (size_t column = 0; column < g.groups * kVectors * V::kLanes;
       column += kVectors * V::kLanes) {
    const float* weights = g.weights + column * g.depth;
    const float* addend = g.bias ? g.bias + column : nullptr;
    for (size_t k = 0; k < g.depth; addend = g.out + column) {
      Float<V> sums[kVectors];
      for (Float<V>& sum : sums) sum = V::splat(addend ? -0.F : 0.F);
      for (const size_t end = k + g.run < g.depth ? k + g.run : g.depth; k < end;
           ++k, weights += kWidth) {
        const Float<V> x = V::splat(g.row[k]);
        for (size_t v = 0; v < kVectors; ++v) {
          const float* w =
              weights + v / V::kTileVectors * panel_floats + v % V::kTileVectors * V::kLanes;
          sums[v] = V::mul_add(x, V::load(w), sums[v]);
        }
      }
      for (size_t v = 0; v < kVectors && addend; ++v) sums[v] += V::load(addend + v * V::kLanes);
      for (size_t v = 0; v < kVectors; ++v) V::store(g.out + column + v * V::kLanes, sums[v]);
    }
#pragma GCC unroll 1
    for (size_t v = 0; v < kVectors; ++v) {
      const Whole<V> part{column + v * V::kLanes};
      finish_and_store<V>(part.load(g.out), g.finish, g.out, 0, part);
    }
  }
}

template <class V>
void widen_halves(const uint16_t* in, bool are_bfloat16, const float* scales, size_t rows,
                  size_t columns, float* out) {
  for (size_t column = 0; column < columns; column += V::kLanes) {
    const Float<V> scale = scales ? V::load(scales + column) : V::splat(1);
    for (size_t at = column; at < rows * columns; at += columns) {
      const Float<V> x = are_bfloat16 ? __builtin_bit_cast(Float<V>, V::load_halves(in + at) << 16)
                                      : V::load_float16(in + at);
      V::store(out + at, x * scale);
    }
  }
}

}  // namespace twinfer::engine::kernels
