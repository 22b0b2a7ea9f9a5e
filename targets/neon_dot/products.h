#pragma once

#include <arm_neon.h>

#include "engine/backends/cpu/kernels/integer_gemm.h"

namespace twinfer::engine {

/// Products by `sdot`.
template <class V>
struct DotProducts : kernels::Products<DotProducts<V>, V> {
  static constexpr auto kInput = IntegerProducts::Input::signed_bytes;
  static constexpr size_t kStepDepth = 8;
  static constexpr size_t kLaneDepth = 4;
  // 16 sums + 8 weights + 4 inputs, of 32 registers.
  static constexpr size_t kTileGroups = 4;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  struct Weights {
    int8x16_t first;
    int8x16_t second;
  };
  static Weights load_weights(const int8_t* from) { return {vld1q_s8(from), vld1q_s8(from + 16)}; }
  static int8x8_t load_rows(const uint8_t* from, size_t /*stride*/) {
    return vreinterpret_s8_u8(vld1_u8(from));
  }
  static uint32x4_t dot(uint32x4_t sums, int8x8_t x, const Weights& w) {
    const int32x4_t half = vdotq_lane_s32(vreinterpretq_s32_u32(sums), w.first, x, 0);
    return vreinterpretq_u32_s32(vdotq_lane_s32(half, w.second, x, 1));
  }

  static uint32x4_t dot_nibbles(uint32x4_t sums, uint32x4_t x, uint32x4_t w) {
    return vreinterpretq_u32_s32(
        vdotq_s32(vreinterpretq_s32_u32(sums), vreinterpretq_s8_u32(x), vreinterpretq_s8_u32(w)));
  }
};

}  // namespace twinfer::engine
