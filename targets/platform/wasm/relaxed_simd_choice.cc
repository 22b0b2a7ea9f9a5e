// The relaxed dot product is specified only for a 7-bit operand. Some engines compute it exactly
// for 8 bits, taking that operand as unsigned (with VNNI) or as signed (on Arm). Others take it as
// unsigned, and saturate.
#include <array>

#include "engine/backends/cpu/kernels/quantized_kernel_table.h"
#include "targets/instruction_sets.h"
#include "targets/platform/instruction_set_choice.h"

namespace twinfer::engine {
namespace {

/// Runs the real kernel, on the inputs and weights that are farthest from zero.
bool proves_exact(const IntegerProducts& products, std::array<int, 2> inputs,
                  std::array<int, 4> weights) {
  constexpr int kDepth = 4;
  std::array<int8_t, 16> packed{};
  for (size_t i = 0; i < packed.size(); ++i) packed[i] = static_cast<int8_t>(weights[i / kDepth]);
  const std::array<int32_t, 4> zeros{};
  for (const int input : inputs) {
    std::array<uint8_t, kDepth> row{};
    row.fill(static_cast<uint8_t>(input));
    std::array<int32_t, 4> sums{};
    products.gemm[0][0]({1, row.data(), 0, 1, packed.data(), zeros.data(), sums.data()});
    for (size_t i = 0; i < sums.size(); ++i) {
      if (sums[i] != kDepth * input * weights[i]) return false;
    }
  }
  return true;
}

/// Whether -128 times -128 is right depends on the engine's tier, so such weights never get here.
IntegerProducts signed_products() {
  IntegerProducts products = kRelaxedDot;
  products.input = IntegerProducts::Input::signed_bytes;
  products.for_lowest_weight = &kRelaxedProducts;
  return products;
}

IntegerProducts with_saturating_products() {
  IntegerProducts products = kRelaxedProducts;
  products.saturating = &kRelaxedPairs;
  return products;
}

}  // namespace

std::vector<const InstructionSet*> choose_instruction_sets() {
  // A module that is downloaded holds the float kernels of only one arithmetic.
  static const InstructionSet kWasm{"relaxed-simd",
                                    TWINFER_HAS_FUSED ? &kRelaxedFloats : nullptr,
                                    TWINFER_HAS_UNFUSED ? &kSimd128Floats : nullptr,
                                    &kSimd128Quantized,
                                    &kRelaxedProducts,
                                    TWINFER_IS_LITE ? nullptr : &kRelaxedDecoder,
                                    TWINFER_IS_LITE ? nullptr : &kRelaxedNibbles,
                                    TWINFER_IS_LITE ? nullptr : &kEmulatedHalf};
  static const IntegerProducts kSigned = signed_products();
  static const InstructionSet kAsUnsigned =
      with_products("relaxed-dot", kWasm, kRelaxedDot, kWasm.nibbles);
  static const InstructionSet kAsSigned =
      with_products("relaxed-dot", kWasm, kSigned, kWasm.nibbles);
  static const IntegerProducts kSaturating = with_saturating_products();
  static const InstructionSet kInPairs =
      with_products("relaxed-pairs", kWasm, kSaturating, kWasm.nibbles);
  if (proves_exact(kRelaxedDot, {255, 128}, {-128, 127, -1, 1})) return {&kAsUnsigned, &kWasm};
  if (proves_exact(kRelaxedDot, {-128, 127}, {-127, 127, -1, 1})) return {&kAsSigned, &kWasm};
  if (proves_exact(kRelaxedPairs, {255, 128}, {-64, 64, -1, 1})) return {&kInPairs, &kWasm};
  return {&kWasm};
}

}  // namespace twinfer::engine
