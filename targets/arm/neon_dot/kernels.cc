#include "engine/backends/cpu/kernels/depthwise.h"
#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/arm/neon/vector.h"
#include "targets/arm/neon_dot/products.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Neon : NeonVector<Neon, false> {};

/// The depthwise kernel only moves its elements and multiplies them, so they need not be floats.
struct Words : NeonVector<Words, false> {
  static Float mul_add(Float inputs, Float weights, Float sums) {
    asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(inputs), "w"(weights));
    return sums;
  }
};

template <bool kFlips>
void interleave_as(const uint8_t* const* rows, size_t count, uint8_t* out) {
  const uint8_t* const from[] = {rows[0], rows[1], rows[2], rows[3]};
  constexpr uint8_t kFlip = kFlips ? 128 : 0;
  size_t at = 0;
  for (; at + 16 <= count; at += 16) {
    const auto row = [&](size_t i) { return vld1q_u8(from[i] + at) ^ kFlip; };
    vst4q_u8(out + 4 * at, (uint8x16x4_t{{row(0), row(1), row(2), row(3)}}));
  }
#pragma GCC unroll 1
  for (; at < count; ++at) {
    for (size_t i = 0; i < 4; ++i) out[4 * at + i] = from[i][at] ^ kFlip;
  }
}

void interleave(const uint8_t* const* rows, size_t count, uint8_t flip, uint8_t* out) {
  (flip != 0 ? interleave_as<true> : interleave_as<false>)(rows, count, out);
}

using Products = DotProducts<Neon>;

constexpr IntegerProducts kProducts = [] {
  IntegerProducts products = kernels::make_integer_products<Products>();
  products.depthwise = &kNeonDotDepthwise;
  return products;
}();

}  // namespace

constinit const DotDepthwiseKernels kNeonDotDepthwise{interleave, kernels::depthwise<Words>};
constinit const IntegerProducts kNeonDot = kProducts;
constinit const IntegerProducts kNeonDotA55 = []() noexcept {
  IntegerProducts products = kProducts;
  products.tile_groups = 4;
  products.gemm[3][3] = Products::tiles<4, 4, SplitLoads<Products>>;
  return products;
}();
constinit const NibbleProducts kNeonDotNibbles = kernels::make_nibble_products<Products>();

}  // namespace twinfer::engine
