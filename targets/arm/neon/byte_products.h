// What the integer products of NEON and its extensions share.
#pragma once

#include <arm_neon.h>

#include "engine/backends/cpu/kernels/integer_gemm.h"

namespace twinfer::engine {

template <size_t kCount>
struct SignedBytes {
  int8x16_t at[kCount];
};

template <size_t kCount>
static SignedBytes<kCount> load_signed(const int8_t* from) {
  SignedBytes<kCount> bytes;
  for (size_t i = 0; i < kCount; ++i) bytes.at[i] = vld1q_s8(from + 16 * i);
  return bytes;
}

template <class P, class V>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has no objects.
struct ByteProducts : kernels::Products<P, V> {
  static constexpr auto kInput = IntegerProducts::Input::signed_bytes;
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 4;

  /// A shift of each byte needs no mask.
  static uint32x4_t nibbles_of(uint32x4_t words, size_t part) {
    const uint8x16_t bytes = vreinterpretq_u8_u32(words);
    return vreinterpretq_u32_u8(part == 0 ? bytes & 15 : bytes >> 4);
  }
};

}  // namespace twinfer::engine
