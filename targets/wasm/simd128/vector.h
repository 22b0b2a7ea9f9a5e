#pragma once

#include <wasm_simd128.h>

#include "engine/backends/cpu/kernels/integer_gemm.h"

namespace twinfer::engine {

// NOLINTBEGIN(bugprone-dynamic-static-initializers): they are constexpr.

/// What plain and relaxed SIMD share.
template <class V>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has no objects.
struct WasmVector : kernels::Vector<V, 4> {
  static constexpr size_t kDepthwisePixels = 4;
  // V8 spends an instruction on each address, which was a quarter of a step.
  static constexpr size_t kStepsAtOnce = 4;

  /// V8 builds a vector literal anew on each pass, in three instructions. A load is one.
  static __f32x4 constant(const float& x) {
    const float* hidden = &x;
    asm("" : "+r"(hidden));
    return wasm_v128_load32_splat(hidden);
  }
  static __f32x4 square_root(__f32x4 x) { return __builtin_wasm_sqrt_f32x4(x); }
  static __f32x4 at_least(__f32x4 x, __f32x4 low) { return __builtin_wasm_pmax_f32x4(x, low); }
  static __f32x4 at_most(__f32x4 x, __f32x4 high) { return __builtin_wasm_pmin_f32x4(x, high); }
  static void prefetch(uintptr_t /*address*/) {}
  static void prefetch_once(uintptr_t /*address*/) {}

  using Bits = typename kernels::Vector<V, 4>::Bits;
  static Bits load_bytes(const uint8_t* from) {
    return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
  }
  static void load_four(const uint8_t* from, Bits* vectors) {
    for (size_t i = 0; i < 2; ++i) {
      const v128_t half = wasm_u16x8_load8x8(from + 8 * i);
      vectors[2 * i] = wasm_u32x4_extend_low_u16x8(half);
      vectors[2 * i + 1] = wasm_u32x4_extend_high_u16x8(half);
    }
  }
  static Bits narrow(Bits a, Bits b, Bits c, Bits d) {
    return wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(a, b), wasm_i16x8_narrow_i32x4(c, d));
  }
};

/// Products of operands that are widened to 16 bits, which every engine computes exactly.
template <class V>
struct WidenedProducts : kernels::Products<WidenedProducts<V>, V> {
  using Bits = typename V::Bits;
  static constexpr auto kInput = IntegerProducts::Input::words;
  static constexpr size_t kStepDepth = 2;
  static constexpr size_t kLaneDepth = 2;
  static constexpr size_t kTileGroups = 4;
  static constexpr size_t kTileVectors = 2;
  static constexpr size_t kNibbleParts = 4;
  static constexpr size_t kNibbleRows = 3;

  static Bits load_widened(const uint8_t* from) { return wasm_u16x8_load8x8(from); }
  static Bits load_weights(const int8_t* from) { return wasm_i16x8_load8x8(from); }
  static Bits dot(Bits sums, Bits x, Bits w) {
    return wasm_i32x4_add(sums, wasm_i32x4_dot_i16x8(x, w));
  }
  static Bits dot_nibbles(Bits sums, Bits x, Bits w) { return dot(sums, x, w); }
};

// NOLINTEND(bugprone-dynamic-static-initializers)

}  // namespace twinfer::engine
