#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/arm/neon/byte_products.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Neon : kernels::Vector<Neon, 4> {};

int32x4_t low_halves(int32x4_t a, int32x4_t b) {
  return vreinterpretq_s32_s64(vzip1q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}

int32x4_t high_halves(int32x4_t a, int32x4_t b) {
  return vreinterpretq_s32_s64(vzip2q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}

/// `smmla` multiplies two rows by two columns, over a depth of 8. A step takes two of those.
struct MatrixProducts {
  using Vector = Neon;
  static constexpr auto kInput = IntegerProducts::Input::signed_bytes;
  static constexpr size_t kStepDepth = 16;
  static constexpr size_t kLaneDepth = 8;
  static constexpr size_t kRowGroup = 2;
  static constexpr size_t kWeightWidth = 1;
  static constexpr size_t kStepsAtOnce = 1;
  static constexpr bool kMaySaturate = false;
  // 20 sums + 8 weights + 2 inputs, of 32 registers.
  static constexpr size_t kTileGroups = 5;
  static constexpr size_t kTileVectors = 2;

  struct Sums {
    int32x4_t left;
    int32x4_t right;
  };
  static Sums start(const int32_t* initial) {
    const int32x4_t row = vld1q_s32(initial);
    return {low_halves(row, row), high_halves(row, row)};
  }
  static void store(int32_t* out, size_t stride, const Sums& sums) {
    vst1q_s32(out, low_halves(sums.left, sums.right));
    vst1q_s32(out + stride, high_halves(sums.left, sums.right));
  }

  static SignedBytes<4> load_weights(const int8_t* from) { return load_signed<4>(from); }
  static SignedBytes<2> load_rows(const uint8_t* from, size_t stride) {
    return {vreinterpretq_s8_u8(vld1q_u8(from)), vreinterpretq_s8_u8(vld1q_u8(from + stride))};
  }
  static Sums dot(const Sums& sums, const SignedBytes<2>& x, const SignedBytes<4>& w) {
    const int32x4_t left = vmmlaq_s32(sums.left, x.at[0], w.at[0]);
    const int32x4_t right = vmmlaq_s32(sums.right, x.at[0], w.at[1]);
    return {vmmlaq_s32(left, x.at[1], w.at[2]), vmmlaq_s32(right, x.at[1], w.at[3])};
  }
};

/// In each step, the upper row of a pair gets the first half of both, and the lower the second.
/// The product then loads its operands as they are.
void pack_row_pairs(const ByteRows& rows, uint8_t* out, size_t out_stride) {
  kernels::pack_rows<MatrixProducts>(rows, out, out_stride);
  for (size_t row = 0; row < rows.rows; row += 2, out += 2 * out_stride) {
    for (size_t at = 0; at < out_stride; at += MatrixProducts::kStepDepth) {
      const int32x4_t upper = vreinterpretq_s32_u8(vld1q_u8(out + at));
      const int32x4_t lower = vreinterpretq_s32_u8(vld1q_u8(out + out_stride + at));
      vst1q_u8(out + at, vreinterpretq_u8_s32(low_halves(upper, lower)));
      vst1q_u8(out + out_stride + at, vreinterpretq_u8_s32(high_halves(upper, lower)));
    }
  }
}

}  // namespace

constinit const IntegerProducts kNeonI8mm = []() noexcept {
  IntegerProducts products = kernels::make_integer_products<MatrixProducts>();
  products.pack_rows = pack_row_pairs;
  products.depthwise = &kNeonDotDepthwise;
  return products;
}();

}  // namespace twinfer::engine
