#include "engine/api/experimental/machine.h"

#include <thread>

#include "engine/api/access.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cpu/peak.h"
#include "targets/platform/instruction_set_choice.h"
#include "targets/platform/native/cpu_features.h"

namespace twinfer::experimental {

MachineDescription describe_machine(const Runtime& runtime) {
  const engine::Runtime& owner = *engine::ApiAccess::unwrap(runtime);
#ifdef __x86_64__
  MachineDescription machine{"x86-64", engine::cpu_name(), engine::cpu_features()};
#else
  MachineDescription machine{"aarch64", engine::cpu_name(), engine::cpu_features()};
#endif
  machine.cores = static_cast<int>(std::thread::hardware_concurrency());
  machine.threads = static_cast<int>(owner.platform().grant_threads(0));
  machine.arithmetic =
      engine::choose_instruction_sets()[0]->fused ? Arithmetic::fused : Arithmetic::unfused;
  return machine;
}

Peak measure_peak(const Session& session) {
  const engine::GraphContext& context = engine::ApiAccess::unwrap(session).graph->context();
  const auto sets = engine::choose_instruction_sets();
  const engine::InstructionSet& set =
      engine::find_instruction_set(sets, context.options.instruction_set);
  const bool fuses = context.arithmetic == Arithmetic::fused || !set.unfused;
  return {engine::measure_peak(fuses ? *set.fused : *set.unfused, context),
          engine::measure_peak(*set.products, context)};
}

}  // namespace twinfer::experimental
