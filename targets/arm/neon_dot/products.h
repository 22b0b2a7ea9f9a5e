#pragma once

#include "targets/arm/neon/byte_products.h"

namespace twinfer::engine {

/// Products by `sdot`.
template <class V>
struct DotProducts : ByteProducts<DotProducts<V>, V> {
  static constexpr size_t kStepDepth = 8;
  static constexpr size_t kLaneDepth = 4;
  // 20 sums + 8 weights + the inputs, of 32 registers. A smaller tile has more loads for each
  // product than Neoverse N1 can dispatch.
  static constexpr size_t kTileGroups = 5;
  static constexpr size_t kTileVectors = 4;

  // GCC copies a sum at each step if its type is not the instruction's.
  using Sums = int32x4_t;
  using NibbleSums = int32x4_t;

  static Sums start(const int32_t* initial) { return vld1q_s32(initial); }
  static void store(int32_t* out, size_t /*stride*/, Sums sums) { vst1q_s32(out, sums); }

  static SignedBytes<2> load_weights(const int8_t* from) { return load_signed<2>(from); }
  static int8x8_t load_rows(const uint8_t* from, size_t /*stride*/) {
    return vreinterpret_s8_u8(vld1_u8(from));
  }
  static Sums dot(Sums sums, int8x8_t x, const SignedBytes<2>& w) {
    return vdotq_lane_s32(vdotq_lane_s32(sums, w.at[0], x, 0), w.at[1], x, 1);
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
