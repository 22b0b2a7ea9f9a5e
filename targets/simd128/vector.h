#pragma once

#include <wasm_simd128.h>

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine {

/// What plain and relaxed SIMD share.
template <class V>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has no objects.
struct WasmVector : kernels::Vector<V, 4> {
  static constexpr size_t kDepthwisePixels = 4;

  static __f32x4 at_least(__f32x4 x, __f32x4 low) { return __builtin_wasm_pmax_f32x4(x, low); }
  static __f32x4 at_most(__f32x4 x, __f32x4 high) { return __builtin_wasm_pmin_f32x4(x, high); }
  static void prefetch(uintptr_t /*address*/) {}
};

}  // namespace twinfer::engine
