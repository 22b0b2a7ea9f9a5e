#include <arm_neon.h>

#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Neon : kernels::Vector<Neon<kFuses>, 4> {
  // 16 sums + 4 weights + 4 inputs, of 32 registers, which leaves room for unfused products.
  static constexpr size_t kTileRows = 4;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kDepthBlock = 256;  // 16 KB of weights, in a first cache of 32.
  static constexpr size_t kDepthwisePixels = 8;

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

  static float32x4_t mul_add(float32x4_t a, float32x4_t b, float32x4_t c) {
    return kFuses ? vfmaq_f32(c, a, b) : a * b + c;
  }
};

/// ARMv8.0 has no dot product, so both sides are widened to 16 bits.
struct NeonProducts : kernels::Products<NeonProducts, Neon<false>> {
  static constexpr auto kInput = IntegerProducts::Input::words;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 1;
  // 16 sums + 4 weights + 8 inputs, of 32 registers.
  static constexpr size_t kTileGroups = 8;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  static Sums load_widened(const uint8_t* from) {
    return vreinterpretq_u32_u16(vmovl_u8(vld1_u8(from)));
  }
  static int16x8x2_t load_weights(const int8_t* from) {
    const int8x16_t bytes = vld1q_s8(from);
    return {vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes)};
  }
  static int16x4_t load_rows(const uint8_t* from, size_t /*stride*/) {
    return vreinterpret_s16_u8(vld1_u8(from));
  }
  static Sums dot(Sums sums, int16x4_t x, const int16x8x2_t& w) {
    int32x4_t total = vmlal_lane_s16(vreinterpretq_s32_u32(sums), vget_low_s16(w.val[0]), x, 0);
    total = vmlal_high_lane_s16(total, w.val[0], x, 1);
    total = vmlal_lane_s16(total, vget_low_s16(w.val[1]), x, 2);
    return vreinterpretq_u32_s32(vmlal_high_lane_s16(total, w.val[1], x, 3));
  }

  struct NibbleSums {
    int16x8_t low;
    int16x8_t high;
  };
  static NibbleSums dot_nibbles(const NibbleSums& sums, Sums inputs, Sums weights) {
    const int8x16_t x = vreinterpretq_s8_u32(inputs);
    const int8x16_t w = vreinterpretq_s8_u32(weights);
    return {vmlal_s8(sums.low, vget_low_s8(x), vget_low_s8(w)), vmlal_high_s8(sums.high, x, w)};
  }
  static Sums widen_nibble_sums(const NibbleSums& sums) {
    return vreinterpretq_u32_s32(vpaddlq_s16(vpaddq_s16(sums.low, sums.high)));
  }
};

constexpr KernelTable kFused = kernels::make_table<Neon<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Neon<false>>();
constexpr QuantizedKernels kQuantized = kernels::make_quantized_kernels<Neon<false>>();
constexpr IntegerProducts kProducts = kernels::make_integer_products<NeonProducts>();

}  // namespace

constinit const InstructionSet kNeon{"neon", &kFused, &kUnfused, &kQuantized, &kProducts};

}  // namespace twinfer::engine
