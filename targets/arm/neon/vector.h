#pragma once

#include <arm_neon.h>

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine {

template <class V, bool kFuses>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has no objects.
struct NeonVector : kernels::Vector<V, 4> {
  // 16 sums + 4 weights + 4 inputs, of 32 registers, which leaves room for unfused products.
  static constexpr size_t kTileRows = 4;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kDepthwisePixels = 8;
  static constexpr bool kIsFused = kFuses;
  static constexpr size_t kVectorsAtOnce = 4;
  static constexpr bool kKeepsOffsets = true;
  static constexpr bool kFitsDepthwiseRows = true;

  using Float = typename kernels::Vector<V, 4>::Float;
  static Float load(const float* from) { return vld1q_f32(from); }

  using Bits = typename kernels::Vector<V, 4>::Bits;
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

  static void store_float16(uint16_t* to, float32x4_t x) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
  }

  /// One instruction, where a comparison and a selection take two.
  static Float floored(float32x4_t x, float32x4_t low) { return vmaxq_f32(x, low); }
  static Float capped(float32x4_t x, float32x4_t high) { return vminq_f32(x, high); }
  template <size_t kCount>
  [[gnu::always_inline]] static void clamp_each(Float* x, float low, float high) {
    if (!(high > 0)) return kernels::Vector<V, 4>::template clamp_each<kCount>(x, low, high);
#pragma GCC unroll 32
    for (size_t i = 0; i < kCount; ++i) {
      // In place, where GCC would select into the mask and copy that back.
      Float raised = x[i];
      asm("bit %0.16b, %1.16b, %2.16b" : "+w"(raised) : "w"(V::splat(low)), "w"(x[i] < low));
      x[i] = raised;
    }
    if (high == __builtin_inff()) return;
#pragma GCC unroll 32
    for (size_t i = 0; i < kCount; ++i) x[i] = capped(x[i], V::splat(high));
  }

  static Float square_root(float32x4_t x) { return vsqrtq_f32(x); }
  static Float mul_add(float32x4_t a, float32x4_t b, float32x4_t c) {
    return kFuses ? vfmaq_f32(c, a, b) : a * b + c;
  }
};

}  // namespace twinfer::engine
