#include <arm_neon.h>

#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

template <bool kFuses>
struct Neon : kernels::Vector<Neon<kFuses>, 4> {
  // 16 sums + 4 weights + 4 inputs, of 32 registers, which leaves room for unfused products.
  static constexpr size_t kTileRows = 4;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kDepthBlock = 256;  // 16 KB of weights, in a first cache of 32.
  static constexpr size_t kDepthwisePixels = 8;

  static float32x4_t mul_add(float32x4_t a, float32x4_t b, float32x4_t c) {
    return kFuses ? vfmaq_f32(c, a, b) : a * b + c;
  }
};

constexpr KernelTable kFused = kernels::make_table<Neon<true>>();
constexpr KernelTable kUnfused = kernels::make_table<Neon<false>>();

}  // namespace

constinit const InstructionSet kNeon{"neon", &kFused, &kUnfused};

}  // namespace twinfer::engine
