#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/instruction_sets.h"
#include "targets/neon_dot/products.h"

namespace twinfer::engine {
namespace {

struct Neon : kernels::Vector<Neon, 4> {};

/// `smmla` multiplies two rows by two columns, over a depth of 8.
struct MatrixProducts {
  using Vector = Neon;
  using Weights = DotProducts<Neon>::Weights;
  static constexpr auto kInput = IntegerProducts::Input::signed_bytes;
  static constexpr size_t kStepDepth = 8;
  static constexpr size_t kLaneDepth = 8;
  static constexpr size_t kRowGroup = 2;
  // 18 sums + 6 weights + 3 inputs, of 32 registers.
  static constexpr size_t kTileGroups = 3;
  static constexpr size_t kTileVectors = 3;

  struct Sums {
    int32x4_t left;
    int32x4_t right;
  };
  static int32x4_t low_halves(int32x4_t a, int32x4_t b) {
    return vreinterpretq_s32_s64(vzip1q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
  }
  static int32x4_t high_halves(int32x4_t a, int32x4_t b) {
    return vreinterpretq_s32_s64(vzip2q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
  }
  static Sums start(const int32_t* initial) {
    const int32x4_t row = vld1q_s32(initial);
    return {low_halves(row, row), high_halves(row, row)};
  }
  static void store(int32_t* out, size_t stride, const Sums& sums) {
    vst1q_s32(out, low_halves(sums.left, sums.right));
    vst1q_s32(out + stride, high_halves(sums.left, sums.right));
  }

  static Weights load_weights(const int8_t* from) { return DotProducts<Neon>::load_weights(from); }
  static int8x16_t load_rows(const uint8_t* from, size_t stride) {
    return vreinterpretq_s8_u8(vcombine_u8(vld1_u8(from), vld1_u8(from + stride)));
  }
  static Sums dot(const Sums& sums, int8x16_t x, const Weights& w) {
    return {vmmlaq_s32(sums.left, x, w.first), vmmlaq_s32(sums.right, x, w.second)};
  }
};

}  // namespace

constinit const IntegerProducts kNeonI8mm =
    kernels::make_integer_products<MatrixProducts, DotProducts<Neon>>();

}  // namespace twinfer::engine
