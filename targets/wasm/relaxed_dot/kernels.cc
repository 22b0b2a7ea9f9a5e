#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "targets/instruction_sets.h"
#include "targets/wasm/simd128/vector.h"

namespace twinfer::engine {
namespace {

struct Wasm : WasmVector<Wasm> {};

/// The inputs take the place of the 7-bit operand. With VNNI that is unsigned, and on Arm signed.
struct RelaxedDot : kernels::Products<RelaxedDot, Wasm> {
  static constexpr auto kInput = IntegerProducts::Input::unsigned_bytes;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  // As for the fused float tile, which also needs no register for a product.
  static constexpr size_t kTileGroups = 3;
  static constexpr size_t kTileVectors = 3;

  static Sums dot(Sums sums, Sums x, Sums w) {
    return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(w, x, sums);
  }
};

/// Without VNNI, x86 adds each pair of products in 16 bits, and needs more registers.
struct RelaxedPairs : kernels::Products<RelaxedPairs, Wasm> {
  static constexpr auto kInput = IntegerProducts::Input::unsigned_bytes;
  static constexpr bool kMaySaturate = true;
  static constexpr size_t kStepDepth = 4;
  static constexpr size_t kLaneDepth = 4;
  static constexpr size_t kTileGroups = 4;
  static constexpr size_t kTileVectors = 2;

  static Sums dot(Sums sums, Sums x, Sums w) {
    static constexpr auto kOnes = __builtin_bit_cast(float, 0x00010001);
    const v128_t pairs = wasm_i16x8_relaxed_dot_i8x16_i7x16(w, x);
    return wasm_i32x4_add(sums, wasm_i32x4_dot_i16x8(pairs, Wasm::constant(kOnes)));
  }
};

}  // namespace

constinit const IntegerProducts kRelaxedPairs = kernels::make_integer_products<RelaxedPairs>();
constinit const IntegerProducts kRelaxedDot = kernels::make_integer_products<RelaxedDot>();

}  // namespace twinfer::engine
