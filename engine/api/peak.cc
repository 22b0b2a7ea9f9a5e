#include "engine/backends/cpu/peak.h"

#include "engine/api/access.h"
#include "engine/api/experimental/machine.h"
#include "engine/backends/cpu/cpu_backend.h"

namespace twinfer::experimental {

Peak measure_peak(const Session& session) {
  const engine::InlineGraph& graph = *engine::ApiAccess::unwrap(session).graph;
  const engine::GraphContext& context = graph.context();
  const engine::InstructionSet& set = engine::find_instruction_set(
      graph.runtime()->instruction_sets(), context.config.instruction_set);
  const bool fuses = context.arithmetic == Arithmetic::fused || !set.unfused;
  return {engine::measure_peak(fuses ? *set.fused : *set.unfused, context),
          engine::measure_peak(*set.products, context)};
}

}  // namespace twinfer::experimental
