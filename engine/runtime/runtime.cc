#include "engine/runtime/runtime.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/reference/reference_backend.h"

namespace twinfer::engine {

Runtime::Runtime(std::unique_ptr<Platform> platform,
                 std::vector<const InstructionSet*> instruction_sets)
    : platform_(std::move(platform)), instruction_sets_(std::move(instruction_sets)) {
  backends_.add(make_cpu_backend(instruction_sets_));
  backends_.add(make_reference_backend());
}

}  // namespace twinfer::engine
