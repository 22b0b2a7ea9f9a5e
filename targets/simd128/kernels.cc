#include "engine/backends/cpu/kernels/make_table.h"
#include "targets/instruction_sets.h"
#include "targets/simd128/vector.h"

namespace twinfer::engine {
namespace {

struct Simd128 : WasmVector<Simd128> {};

constexpr KernelTable kUnfused = kernels::make_table<Simd128>();

}  // namespace

constinit const InstructionSet kWasm{"simd128", nullptr, &kUnfused};

}  // namespace twinfer::engine
