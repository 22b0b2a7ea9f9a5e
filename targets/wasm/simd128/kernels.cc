#include "engine/backends/cpu/kernels/make_decoder_tables.h"
#include "engine/backends/cpu/kernels/make_quantized_tables.h"
#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"
#include "targets/wasm/simd128/vector.h"

namespace twinfer::engine {
namespace {

struct Simd128 : WasmVector<Simd128> {
  // 8 sums. With 9 and an unfused product, Node 20 spills and runs at little over half the speed.
  static constexpr size_t kTileRows = 2;
  static constexpr size_t kTileVectors = 4;
};

}  // namespace

constinit const DecoderKernels kSimd128Decoder = kernels::make_decoder_kernels<Simd128>();
constinit const NibbleProducts kSimd128Nibbles =
    kernels::make_nibble_products<WidenedProducts<Simd128>>();
constinit const KernelTable kSimd128Floats = kernels::make_table<Simd128>();
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is constinit.
constinit const QuantizedKernels kSimd128Quantized = kernels::make_quantized_kernels<Simd128>();
constinit const IntegerProducts kSimd128Products =
    kernels::make_integer_products<WidenedProducts<Simd128>>();

}  // namespace twinfer::engine
