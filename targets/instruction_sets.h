// The one symbol that each instruction set's folder exports. A build has only some of them.
#pragma once

#include "engine/backends/cpu/kernel_table.h"

namespace twinfer::engine {

extern const InstructionSet kAvx512;
extern const InstructionSet kAvx2;
extern const InstructionSet kNeon;
extern const InstructionSet kPortable;
/// A wasm module links either simd128/ or relaxed_simd/.
extern const InstructionSet kWasm;

}  // namespace twinfer::engine
