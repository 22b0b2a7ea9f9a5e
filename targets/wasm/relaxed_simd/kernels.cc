#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"
#include "targets/wasm/simd128/vector.h"

namespace twinfer::engine {
namespace {

/// An engine may compute this multiply-add either way. The package loads it only where it fuses.
struct RelaxedSimd : WasmVector<RelaxedSimd> {
  // 9 sums + 3 weights + 1 input is all that V8 keeps in x86 registers.
  static constexpr size_t kTileRows = 3;
  static constexpr size_t kTileVectors = 3;

  static __f32x4 mul_add(__f32x4 a, __f32x4 b, __f32x4 c) {
    return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
  }
};

/// The relaxed dot product is specified for a 7-bit operand, so 4-bit weights need no proof.
struct RelaxedNibbles : kernels::Products<RelaxedNibbles, RelaxedSimd> {
  static constexpr size_t kNibbleParts = 2;
  static constexpr size_t kNibbleRows = 3;

  static Sums dot_nibbles(Sums sums, Sums x, Sums w) {
    return wasm_i16x8_add(sums, wasm_i16x8_relaxed_dot_i8x16_i7x16(x, w));
  }
  static Sums widen_nibble_sums(Sums sums) { return wasm_i32x4_extadd_pairwise_i16x8(sums); }
};

}  // namespace

constinit const DecoderKernels kRelaxedDecoder = kernels::make_decoder_kernels<RelaxedSimd>();
constinit const NibbleProducts kRelaxedNibbles = kernels::make_nibble_products<RelaxedNibbles>();
constinit const KernelTable kRelaxedFloats = kernels::make_table<RelaxedSimd>();
constinit const IntegerProducts kRelaxedProducts =
    kernels::make_integer_products<WidenedProducts<RelaxedSimd>>();

}  // namespace twinfer::engine
