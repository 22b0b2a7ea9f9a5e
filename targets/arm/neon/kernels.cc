#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/arm/neon/byte_products.h"
#include "targets/arm/neon/float_tiles.h"
#include "targets/arm/neon/rescale.h"
#include "targets/arm/neon/vector.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Neon : NeonVector<Neon<kFuses>, kFuses> {};

}  // namespace

/// The sign of a zero is lost in rounding, and `x`, as a result of arithmetic, is no signalling
/// NaN. So each bound takes one instruction, where a comparison and a selection take two.
template <>
auto kernels::Rounder<Neon<false>>::operator()(Float<Neon<false>> x) const -> Bits<Neon<false>> {
  return vreinterpretq_u32_f32(vminq_f32(vmaxnmq_f32(x, low_), high_) + 0x1.8p23F) - origin_;
}

namespace {

/// ARMv8.0 has no dot product. Bytes multiply into 16 bits, which hold the sum of two products
/// unless a weight is -128. Each column has a vector of sums, whose lanes are added at the end.
template <bool kTakesLowestWeight>
struct NeonProducts : ByteProducts<NeonProducts<kTakesLowestWeight>, Neon<false>> {
  static constexpr size_t kStepDepth = 16;
  static constexpr size_t kLaneDepth = 16;
  // 16 sums + 4 weights + 4 inputs, of 32 registers, which leaves 8 for products.
  static constexpr size_t kTileGroups = 4;
  static constexpr size_t kTileVectors = 1;

  // GCC would keep an array on the stack.
  struct Sums {
    int32x4_t a, b, c, d;
  };
  static Sums start(const int32_t* initial) {
    return {int32x4_t{initial[0]}, int32x4_t{initial[1]}, int32x4_t{initial[2]},
            int32x4_t{initial[3]}};
  }
  static int32x4_t total(const Sums& sums) {
    return vpaddq_s32(vpaddq_s32(sums.a, sums.b), vpaddq_s32(sums.c, sums.d));
  }
  static void store(int32_t* out, size_t /*stride*/, const Sums& sums) {
    vst1q_s32(out, total(sums));
  }

  static SignedBytes<4> load_weights(const int8_t* from) { return load_signed<4>(from); }
  static int8x16_t load_rows(const uint8_t* from, size_t /*stride*/) {
    return vreinterpretq_s8_u8(vld1q_u8(from));
  }
  static Sums add_pairs(const Sums& sums, const int16x8_t* products) {
    const auto add = [](int32x4_t sum, int16x8_t pairs) {
      asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(pairs));
      return sum;
    };
    return {add(sums.a, products[0]), add(sums.b, products[1]), add(sums.c, products[2]),
            add(sums.d, products[3])};
  }
  /// Volatile statements keep their order. The compiler would start more products than it has
  /// registers for.
  [[gnu::always_inline]] static Sums dot(Sums sums, int8x16_t x, const SignedBytes<4>& weights) {
    int16x8_t products[4];
    unrolled<8>([&]<size_t kAt>() __attribute__((always_inline)) {
      const int8x16_t w = weights.at[kAt % 4];
      int16x8_t product;
      if constexpr (kAt < 4) {
        asm volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(product) : "w"(x), "w"(w));
      } else if constexpr (kTakesLowestWeight) {
        if constexpr (kAt == 4) sums = add_pairs(sums, products);
        asm volatile("smull2 %0.8h, %1.16b, %2.16b" : "=w"(product) : "w"(x), "w"(w));
      } else {
        product = products[kAt % 4];
        asm volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(product) : "w"(x), "w"(w));
      }
      products[kAt % 4] = product;
    });
    return add_pairs(sums, products);
  }

  /// The largest tile, in fewer instructions and with its loads together.
  template <size_t kRows, bool kRunsInOrder>
  [[gnu::flatten]] static void wide_tiles(const IntegerTiles& arguments) {
    const IntegerTiles g = arguments;
    const int32x4_t initial = vld1q_s32(g.initial);
    auto ahead = reinterpret_cast<uintptr_t>(g.weights + g.steps * 64);
    const uint8_t* input = g.input;
    int32_t* out = g.out;
    for (size_t left = g.tiles; left > 0; --left) {
      Sums sums[kRows];
      const int32x4_t zero{};
      for (size_t r = 0; r < kRows; ++r) sums[r] = Sums{zero, zero, zero, zero};
      const void* rows[kRows];
      for (size_t r = 0; r < kRows; ++r, input += g.input_stride) rows[r] = input;
      const void* weights = g.weights;
      const auto step = [&](const Register* x) __attribute__((always_inline)) {
        Register w[4];
        if constexpr (kRunsInOrder) {
          load_row<4>(w, weights);
          weights = advanced<64>(weights);
        } else {
          load_and_advance<4>(w, weights, 64);
        }
        const auto bytes = [](Register bits) { return vreinterpretq_s8_f32(bits); };
        for (size_t r = 0; r < kRows; ++r)
          sums[r] = dot(sums[r], bytes(x[r]), {bytes(w[0]), bytes(w[1]), bytes(w[2]), bytes(w[3])});
      };
      Register x[2][kRows];
      for (size_t pairs = g.steps / 2; pairs > 0; --pairs) {
        ahead = prefetch_and_advance(ahead, 2 * g.prefetch_step);
        for (size_t r = 0; r < kRows; ++r) {
          Register pair[2];
          kRunsInOrder ? load_row<2>(pair, rows[r]) : load_next_pair(pair[0], pair[1], rows[r]);
          x[0][r] = pair[0];
          x[1][r] = pair[1];
        }
        for (size_t r = 0; r < kRows && kRunsInOrder; ++r) rows[r] = advanced<32>(rows[r]);
        step(x[0]);
        step(x[1]);
      }
      if (g.steps % 2 == 1) {
        for (size_t r = 0; r < kRows; ++r) x[0][r] = load_at<16>(rows[r], 0);
        step(x[0]);
      }
      for (size_t r = 0; r < kRows; ++r, out += g.out_stride)
        vst1q_s32(out, total(sums[r]) + initial);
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

/// The wider tile loads less for each product.
struct CortexA53 : NeonVector<CortexA53, true> {
  // 18 sums + 6 weights + 6 inputs, of 32 registers.
  static constexpr size_t kTileRows = 6;
  static constexpr size_t kTileVectors = 3;
};

/// `table`, with the matrix products of a schedule.
template <class V, template <class> class Schedule, size_t kIndex = 0>
constexpr KernelTable with_tiles(KernelTable table) {
  if constexpr (kIndex == V::kTileRows * V::kTileVectors) {
    table.tile_rows = V::kTileRows;
    table.tile_vectors = V::kTileVectors;
    table.row_panels = kernels::kRowPanels<V>;
    table.gemm_row = kernels::gemm_row<V>;
    return table;
  } else {
    constexpr size_t kRow = kIndex / V::kTileVectors;
    constexpr size_t kVector = kIndex % V::kTileVectors;
    table.gemm[kRow][kVector] = float_tiles<V, Schedule<FloatLanes<V>>, kRow + 1, kVector + 1>;
    return with_tiles<V, Schedule, kIndex + 1>(table);
  }
}

constexpr KernelTable kFused =
    with_tiles<Neon<true>, WideLoads>(kernels::make_table_without_gemm<Neon<true>>());
constexpr KernelTable kFusedOnA53 = with_tiles<CortexA53, GatheredLoads>(kFused);
constexpr KernelTable kFusedOnA55 = [] {
  KernelTable table = kFused;
  table.gemm[3][3] = float_tiles<Neon<true>, SplitLoads<FloatLanes<Neon<true>>>, 4, 4>;
  return table;
}();
constexpr KernelTable kFusedInPairs = [] {
  KernelTable table = kFused;
  table.gemm[3][3] = float_tiles<Neon<true>, PairedLoads<FloatLanes<Neon<true>>>, 4, 4>;
  return table;
}();
constexpr KernelTable kUnfused =
    with_tiles<Neon<false>, PairedLoads>(kernels::make_table_without_gemm<Neon<false>>());
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Neon<true>>();
constexpr NibbleProducts kNibbles = kernels::make_nibble_products<NeonProducts<false>>();
constexpr QuantizedKernels kQuantized = [] {
  QuantizedKernels table = kernels::make_quantized_kernels<Neon<false>>();
  table.sums_to_floats = sums_to_floats_by_strip<Neon<false>>;
  table.sums_to_bytes = sums_to_bytes_by_strip<Neon<false>>;
  return table;
}();

template <bool kRunsInOrder, bool kTakesLowestWeight>
constexpr IntegerProducts products_for(const IntegerProducts* for_lowest_weight) {
  using Products = NeonProducts<kTakesLowestWeight>;
  IntegerProducts products = kernels::make_integer_products<Products>();
  products.gemm[3][0] = Products::template wide_tiles<4, kRunsInOrder>;
  products.for_lowest_weight = for_lowest_weight;
  return products;
}

template <bool kRunsInOrder>
constexpr IntegerProducts kProductsOfAnyWeights = products_for<kRunsInOrder, true>(nullptr);
template <bool kRunsInOrder>
constexpr IntegerProducts kProducts =
    products_for<kRunsInOrder, false>(&kProductsOfAnyWeights<kRunsInOrder>);

}  // namespace

constinit const InstructionSet kNeon{"neon",     &kFused,   &kUnfused, &kQuantized,
                                     &kProducts<false>, &kDecoder, &kNibbles, &kEmulatedHalf};
constinit const InstructionSet kNeonWithI8mm{"neon-i8mm", &kFusedInPairs, &kUnfused, &kQuantized,
                                             &kNeonI8mm, &kDecoder, &kNeonDotNibbles, &kNeonHalf};
constinit const InstructionSet kNeonA53{"neon-a53", &kFusedOnA53, &kUnfused, &kQuantized,
&kProducts<true>, &kDecoder,    &kNibbles, &kEmulatedHalf};
constinit const InstructionSet kNeonA55{"neon-a55", &kFusedOnA55, &kUnfused, &kQuantized,
                                        &kNeonDotA55, &kDecoder, &kNeonDotNibbles, &kNeonHalfA55};

}  // namespace twinfer::engine
