#pragma once

#include "targets/arm/neon/byte_products.h"
#include "targets/arm/neon/instructions.h"

namespace twinfer::engine {

/// ARMv8.0 has no dot product. Bytes multiply into 16 bits, which hold the sum of two products
/// unless a weight is -128. Each column has a vector of sums, whose lanes are added at the end.
template <class V, bool kTakesLowestWeight>
struct LongProducts : ByteProducts<LongProducts<V, kTakesLowestWeight>, V> {
  static constexpr size_t kStepDepth = 16;
  static constexpr size_t kLaneDepth = 16;
  // 16 sums + 4 weights + 4 inputs, of 32 registers, which leaves 8 for products.
  static constexpr size_t kTileGroups = 4;
  static constexpr size_t kTileVectors = 1;

  // Volatile statements keep their order. The compiler would start more products than it has
  // registers for.
  /// It overwrites spent `products`, which keeps GCC from moving them between registers.
  static int16x8_t low_products(int16x8_t products, Register x, Register w) {
    asm volatile("smull %0.8h, %1.8b, %2.8b" : "+w"(products) : "w"(x), "w"(w));
    return products;
  }
  static int32x4_t add_pairs(int32x4_t sum, int16x8_t products) {
    asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(products));
    return sum;
  }
  /// Leaves in `products` what is still to be added to `sum`.
  static void add_high_products(int32x4_t& sum, int16x8_t& products, Register x, Register w) {
    int16x8_t next = products;
    if constexpr (kTakesLowestWeight) {
      sum = add_pairs(sum, products);
      asm volatile("smull2 %0.8h, %1.16b, %2.16b" : "=w"(next) : "w"(x), "w"(w));
    } else {
      asm volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(next) : "w"(x), "w"(w));
    }
    products = next;
  }

  /// One step of a tile. Each of a sum's three stages comes `kLag` sums after the one before.
  template <size_t kRows, size_t kLag>
  [[gnu::always_inline]] static void step(int32x4_t* sums, int16x8_t* products, const Register* x,
                                          const Register* w) {
    constexpr size_t kCount = 4 * kRows;
    constexpr size_t kRing = 2 * kLag;
    unrolled<kCount + 2 * kLag>([&]<size_t kAt>() __attribute__((always_inline)) {
      if constexpr (constexpr size_t kLast = kAt - 2 * kLag; kLast < kCount)
        sums[kLast] = add_pairs(sums[kLast], products[kLast % kRing]);
      if constexpr (kAt < kCount)
        products[kAt % kRing] = low_products(products[kAt % kRing], x[kAt / 4], w[kAt % 4]);
      if constexpr (constexpr size_t kNext = kAt - kLag; kNext < kCount)
        add_high_products(sums[kNext], products[kNext % kRing], x[kNext / 4], w[kNext % 4]);
    });
  }

  template <size_t kRows, size_t kVectors, bool kRunsInOrder = false>
  [[gnu::flatten]] static void tiles(const IntegerTiles& arguments) {
    const IntegerTiles g = arguments;
    auto ahead = reinterpret_cast<uintptr_t>(g.weights + g.steps * 64);
    const uint8_t* input = g.input;
    int32_t* out = g.out;
    int16x8_t products[6] = {};
    for (size_t left = g.tiles; left > 0; --left) {
      int32x4_t sums[4 * kRows];
      const void* rows[kRows];
      unrolled<4 * kRows>([&]<size_t kAt>()
                              __attribute__((always_inline)) { sums[kAt] = int32x4_t{}; });
      for (size_t r = 0; r < kRows; ++r, input += g.input_stride) rows[r] = input;
      const void* weights = g.weights;
      Register x[2][kRows];
      Register w[4];
      // Two steps at once take fewer instructions, but leave few registers for products.
      constexpr bool kTakesPairs = !kRunsInOrder && !kTakesLowestWeight;
      for (size_t pairs = kTakesPairs ? g.steps / 2 : 0; pairs > 0; --pairs) {
        ahead = prefetch_and_advance(ahead, 2 * g.prefetch_step);
        for (size_t r = 0; r < kRows; ++r) load_next_pair(x[0][r], x[1][r], rows[r]);
        load_and_advance<4>(w, weights, 64);
        step<kRows, 2>(sums, products, x[0], w);
        load_and_advance<4>(w, weights, 64);
        step<kRows, 2>(sums, products, x[1], w);
      }
      const size_t bytes = 16 * (kTakesPairs ? g.steps % 2 : g.steps);
      for (const void*& row : rows) row = static_cast<const std::byte*>(row) + bytes;
      for (size_t offset = -bytes; offset != 0;) {
        for (size_t r = 0; r < kRows; ++r) x[0][r] = load_at<16>(rows[r], offset);
        load_row<2>(w, weights);
        offset = advanced<16>(offset);
        load_row<2, 32>(w + 2, weights);
        weights = advanced<64>(weights);
        ahead = prefetch_and_advance(ahead, g.prefetch_step);
        step<kRows, kTakesPairs ? 2 : 3>(sums, products, x[0], w);
      }
      const int32x4_t initial = vreinterpretq_s32_f32(load_at<16>(g.initial, 0));
      unrolled<kRows>([&]<size_t kRow>() __attribute__((always_inline)) {
        const int32x4_t* row = sums + 4 * kRow;
        vst1q_s32(out,
                  vpaddq_s32(vpaddq_s32(row[0], row[1]), vpaddq_s32(row[2], row[3])) + initial);
        out += g.out_stride;
      });
    }
  }

  struct NibbleSums {
    int16x8_t low;
    int16x8_t high;
  };
  static NibbleSums dot_nibbles(const NibbleSums& sums, uint32x4_t inputs, uint32x4_t weights) {
    const int8x16_t x = vreinterpretq_s8_u32(inputs);
    const int8x16_t w = vreinterpretq_s8_u32(weights);
    return {vmlal_s8(sums.low, vget_low_s8(x), vget_low_s8(w)), vmlal_high_s8(sums.high, x, w)};
  }
  static uint32x4_t widen_nibble_sums(const NibbleSums& sums) {
    return vreinterpretq_u32_s32(vpaddlq_s16(vpaddq_s16(sums.low, sums.high)));
  }
};

}  // namespace twinfer::engine
