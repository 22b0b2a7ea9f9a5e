#pragma once

#include "targets/arm/neon/byte_products.h"
#include "targets/arm/neon/schedules.h"

namespace twinfer::engine {

/// Products by `sdot`.
template <class V>
struct DotProducts : ByteProducts<DotProducts<V>, V> {
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  // 20 sums + 4 weights + 5 inputs, of 32 registers. A smaller tile has more loads for each
  // product than Neoverse N1 can dispatch.
  static constexpr size_t kTileGroups = 5;
  static constexpr size_t kTileVectors = 4;

  // GCC copies a sum at each step if its type is not the instruction's.
  using Sums = int32x4_t;
  using NibbleSums = int32x4_t;

  /// For a schedule, a lane is a word of four bytes.
  static constexpr size_t kLanes = 4;
  static constexpr bool kFuses = true;
  template <size_t kLane>
  [[gnu::always_inline]] static Register multiply_add(Register sum, Register weights,
                                                      Register inputs) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sum)
                 : "w"(weights), "w"(inputs), "n"(kLane));
    return sum;
  }

  template <size_t kRows, size_t kVectors, class Schedule = WideLoads<DotProducts>>
  [[gnu::flatten]] static void tiles(const IntegerTiles& arguments) {
    const IntegerTiles g = arguments;
    Tile<kRows, kVectors> tile;
    tile.ahead = reinterpret_cast<uintptr_t>(g.weights + g.steps * 16 * kVectors);
    tile.prefetch_step = 4 * g.prefetch_step;
    const uint8_t* input = g.input;
    int32_t* out = g.out;
    for (size_t left = g.tiles; left > 0; --left) {
      unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
        load_row<kVectors>(tile.sums[kRow], g.initial);
        tile.rows[kRow] = input;
        input += g.input_stride;
      });
      tile.weights = g.weights;
      Schedule::multiply(tile, g.steps);
      unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
        store_row<kVectors>(out, tile.sums[kRow]);
        out += g.out_stride;
      });
    }
  }

  /// The product takes one lane to all, so the word goes only to the first.
  static int8x8_t splat_word(const uint8_t* from) {
    uint32_t word = 0;
    __builtin_memcpy(&word, from, sizeof word);
    return vreinterpret_s8_u32(uint32x2_t{word});
  }
  static Sums dot_nibbles(Sums sums, int8x8_t x, uint32x4_t w) {
    return vdotq_lane_s32(sums, vreinterpretq_s8_u32(w), x, 0);
  }
  static uint32x4_t widen_nibble_sums(Sums sums) { return vreinterpretq_u32_s32(sums); }
};

}  // namespace twinfer::engine
