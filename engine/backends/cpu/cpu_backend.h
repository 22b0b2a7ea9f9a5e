#pragma once

#include "engine/backends/backend.h"
#include "engine/backends/cpu/kernels/kernel_table.h"

namespace twinfer::engine {

/// Fuses the graph, and runs its float32 nodes on tuned kernels.
std::unique_ptr<Backend> make_cpu_backend(std::span<const InstructionSet* const> instruction_sets);

/// The one of that name, or the first for no name. Throws if there is none.
const InstructionSet& find_instruction_set(std::span<const InstructionSet* const> instruction_sets,
                                           std::string_view name);

}  // namespace twinfer::engine
