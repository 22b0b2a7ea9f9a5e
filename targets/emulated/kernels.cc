// Half arithmetic for a target that lacks its instructions. It is exact and small, not fast.
#include "engine/backends/cpu/kernels/half_products.h"
#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"

namespace twinfer::engine {
namespace {

struct Emulated : kernels::Vector<Emulated, 4> {
  static constexpr size_t kTileRows = 1;
  static constexpr size_t kTileVectors = 4;
  static constexpr size_t kDepthwisePixels = 1;

  [[gnu::noinline]] static Float mul_add(Float a, Float b, Float c) {
    using Wide = kernels::Lanes<double, 2>::Type;
    using Pair = kernels::Lanes<float, 2>::Type;
    const auto pair = [&](size_t lane) {
      const auto wide = [&](Float x) { return Wide{x[lane], x[lane + 1]}; };
      // The product is exact in float64.
      return __builtin_convertvector(
          (kernels::sum_to_odd<Emulated, Wide, decltype(Wide{} < 0)>(wide(a) * wide(b), wide(c))),
          Pair);
    };
    return __builtin_shufflevector(pair(0), pair(2), 0, 1, 2, 3);
  }
};

constexpr KernelTable kFused = kernels::make_table<Emulated>();
constexpr DecoderKernels kDecoder = kernels::make_decoder_kernels<Emulated>();

}  // namespace

constinit const HalfKernels kEmulatedHalf = kernels::make_emulated_half_kernels<Emulated>();
constinit const HalfKernels kEmulatedHalfAndFused =
    kernels::make_emulated_half_kernels<Emulated>({.fused = &kFused, .decoder = &kDecoder});

}  // namespace twinfer::engine
