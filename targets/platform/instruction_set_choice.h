#pragma once

#include <vector>

#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine {

/// Those of this build that the machine can run, best first.
std::vector<const InstructionSet*> choose_instruction_sets();

/// `base`, with other integer products.
inline InstructionSet with_products(const char* name, const InstructionSet& base,
                                    const IntegerProducts& products,
                                    const NibbleProducts* nibbles) {
  return {name, base.fused, base.unfused, base.quantized, &products, base.decoder, nibbles};
}

}  // namespace twinfer::engine
