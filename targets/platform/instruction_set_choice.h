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
  InstructionSet set = base;
  set.name = name;
  set.products = &products;
  set.nibbles = nibbles;
  return set;
}

}  // namespace twinfer::engine
