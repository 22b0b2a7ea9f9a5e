#include "targets/instruction_sets.h"
#include "targets/platform/instruction_set_choice.h"

namespace twinfer::engine {

std::vector<const InstructionSet*> choose_instruction_sets() { return {&kWasm}; }

}  // namespace twinfer::engine
