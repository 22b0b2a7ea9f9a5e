#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"
#include "targets/wasm/relaxed_simd/nibbles.h"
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

}  // namespace

constinit const KernelTable kRelaxedFloats = kernels::make_table<RelaxedSimd>();
constinit const IntegerProducts kRelaxedProducts =
    kernels::make_integer_products<WidenedProducts<RelaxedSimd>, RelaxedNibbles<RelaxedSimd>>();

}  // namespace twinfer::engine
