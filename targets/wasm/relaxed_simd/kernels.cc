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

constexpr KernelTable kFused = kernels::make_table<RelaxedSimd>();
constexpr QuantizedKernels kQuantized = kernels::make_quantized_kernels<RelaxedSimd>();
constexpr IntegerProducts kProducts =
    kernels::make_integer_products<WidenedProducts<RelaxedSimd>, RelaxedNibbles<RelaxedSimd>>();

}  // namespace

constinit const InstructionSet kWasm{"relaxed-simd", &kFused, nullptr, &kQuantized, &kProducts};

}  // namespace twinfer::engine
