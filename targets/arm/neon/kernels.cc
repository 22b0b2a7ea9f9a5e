#include <arm_neon.h>

#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/arm/neon/byte_products.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Neon : kernels::Vector<Neon<kFuses>, 4> {
  // 16 sums + 4 weights + 4 inputs, of 32 registers, which leaves room for unfused products.
  static constexpr size_t kTileRows = 4;
  static constexpr size_t kTileVectors = 4;
  static constexpr bool kMultipliesByLane = kFuses;
  static constexpr size_t kDepthwisePixels = 8;

  using Float = typename kernels::Vector<Neon, 4>::Float;
  static Float load(const float* from) { return vld1q_f32(from); }

  using Bits = typename kernels::Vector<Neon, 4>::Bits;
  static uint32x4_t load_bytes(const uint8_t* from) {
    uint32_t word = 0;
    __builtin_memcpy(&word, from, sizeof word);
    return vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(word)))));
  }
  static void load_four(const uint8_t* from, Bits* vectors) {
    const uint8x16_t bytes = vld1q_u8(from);
    const uint16x8_t halves[] = {vmovl_u8(vget_low_u8(bytes)), vmovl_high_u8(bytes)};
    for (size_t i = 0; i < 2; ++i) {
      vectors[2 * i] = vmovl_u16(vget_low_u16(halves[i]));
      vectors[2 * i + 1] = vmovl_high_u16(halves[i]);
    }
  }
  static void store_bytes(uint8_t* to, uint32x4_t x) {
    const uint32_t word = narrow(x, x, x, x)[0];
    __builtin_memcpy(to, &word, sizeof word);
  }
  static uint32x4_t narrow(uint32x4_t a, uint32x4_t b, uint32x4_t c, uint32x4_t d) {
    const auto halve = [](uint32x4_t low, uint32x4_t high) {
      return vreinterpretq_u8_u16(
          vuzp1q_u16(vreinterpretq_u16_u32(low), vreinterpretq_u16_u32(high)));
    };
    return vreinterpretq_u32_u8(vuzp1q_u8(halve(a, b), halve(c, d)));
  }
  /// A lookup reads 64 bytes of the table, and leaves a lane as it is if its index is beyond them.
  static size_t look_up_vectors(const uint8_t* in, const uint8_t* table, uint8_t* out,
                                size_t count) {
    uint8x16x4_t quarters[4];
    for (size_t i = 0; i < 4; ++i) quarters[i] = vld1q_u8_x4(table + 64 * i);
    size_t at = 0;
    for (; at + 16 <= count; at += 16) {
      uint8x16_t index = vld1q_u8(in + at);
      uint8x16_t found = vqtbl4q_u8(quarters[0], index);
      for (size_t i = 1; i < 4; ++i) found = vqtbx4q_u8(found, quarters[i], index -= 64);
      vst1q_u8(out + at, found);
    }
    return at;
  }

  static Float load_float16(const uint16_t* from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
  }

  static Float square_root(float32x4_t x) { return vsqrtq_f32(x); }
  static Float mul_add(float32x4_t a, float32x4_t b, float32x4_t c) {
    return kFuses ? vfmaq_f32(c, a, b) : a * b + c;
  }
};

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
  static void store(int32_t* out, size_t /*stride*/, const Sums& sums) {
    vst1q_s32(out, vpaddq_s32(vpaddq_s32(sums.a, sums.b), vpaddq_s32(sums.c, sums.d)));
  }

  static SignedBytes<4> load_weights(const int8_t* from) { return load_signed<4>(from); }
  static int8x16_t load_rows(const uint8_t* from, size_t /*stride*/) {
    return vreinterpretq_s8_u8(vld1q_u8(from));
  }
  static Sums add_pairs(const Sums& sums, int16x8_t a, int16x8_t b, int16x8_t c, int16x8_t d) {
    return {vpadalq_s16(sums.a, a), vpadalq_s16(sums.b, b), vpadalq_s16(sums.c, c),
            vpadalq_s16(sums.d, d)};
  }
  static Sums dot(const Sums& sums, int8x16_t x, const SignedBytes<4>& w) {
    const auto low = [&](size_t i) { return vmull_s8(vget_low_s8(x), vget_low_s8(w.at[i])); };
    const int16x8_t a = low(0), b = low(1), c = low(2), d = low(3);
    if constexpr (kTakesLowestWeight) {
      const auto high = [&](size_t i) { return vmull_high_s8(x, w.at[i]); };
      const Sums half = add_pairs(sums, a, b, c, d);
      return add_pairs(half, high(0), high(1), high(2), high(3));
    } else {
      const auto both = [&](int16x8_t half, size_t i) { return vmlal_high_s8(half, x, w.at[i]); };
      return add_pairs(sums, both(a, 0), both(b, 1), both(c, 2), both(d, 3));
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

constexpr KernelTable kFused = kernels::make_table<Neon<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Neon<false>>();
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Neon<true>>();
constexpr NibbleProducts kNibbles = kernels::make_nibble_products<NeonProducts<false>>();
constexpr QuantizedKernels kQuantized = kernels::make_quantized_kernels<Neon<false>>();
constexpr IntegerProducts kProductsOfAnyWeights =
    kernels::make_integer_products<NeonProducts<true>>();
constexpr IntegerProducts kProducts = [] {
  IntegerProducts products = kernels::make_integer_products<NeonProducts<false>>();
  products.for_lowest_weight = &kProductsOfAnyWeights;
  return products;
}();

}  // namespace

constinit const InstructionSet kNeon{"neon",     &kFused,   &kUnfused, &kQuantized,
                                     &kProducts, &kDecoder, &kNibbles};

}  // namespace twinfer::engine
