#pragma once

#include <wasm_simd128.h>

#include "engine/backends/cpu/kernels/integer_gemm.h"

namespace twinfer::engine {

/// The relaxed dot product is specified for a 7-bit operand, so 4-bit weights need no proof.
template <class V>
struct RelaxedNibbles : kernels::Products<RelaxedNibbles<V>, V> {
  using Bits = typename V::Bits;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 3;

  static Bits dot_nibbles(Bits sums, Bits x, Bits w) {
    return wasm_i16x8_add(sums, wasm_i16x8_relaxed_dot_i8x16_i7x16(x, w));
  }
  static Bits widen_nibble_sums(Bits sums) { return wasm_i32x4_extadd_pairwise_i16x8(sums); }
};

}  // namespace twinfer::engine
