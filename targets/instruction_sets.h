// The one symbol that each instruction set's folder exports. A build has only some of them.
#pragma once

#include "engine/backends/cpu/kernel_table.h"

namespace twinfer::engine {

// NOLINTBEGIN(bugprone-dynamic-static-initializers): each is constinit.
extern const InstructionSet kAvx512;
extern const InstructionSet kAvx2;
extern const InstructionSet kNeon;
extern const InstructionSet kPortable;
/// A wasm module links either simd128/ or relaxed_simd/.
extern const InstructionSet kWasm;
// NOLINTEND(bugprone-dynamic-static-initializers)

}  // namespace twinfer::engine
