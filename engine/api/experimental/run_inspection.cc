#include <map>
#include <numeric>

#include "engine/api/access.h"
#include "engine/api/experimental/inspection.h"
#include "engine/execute/run.h"
#include "engine/ops/operation_count.h"
#include "engine/ops/tensor/transpose.h"

namespace twinfer::experimental {
namespace {

using engine::ApiAccess;
using engine::Executor;
using engine::Plan;

/// The passes put this after the name of a value that they hold channels-last.
constexpr std::string_view kChannelsLast = ":channels_last";

InspectedStep describe_step(const Executor& executor, double milliseconds) {
  const engine::CompiledNode& compiled = executor.compiled();
  InspectedStep step{.node = compiled.node->name,
                     .op = std::string(engine::shown_name(*compiled.node->op)),
                     .backend = std::string(compiled.backend),
                     .shape = engine::compose({executor.step_shape()}),
                     .milliseconds = milliseconds};
  if (const engine::Node* enclosing = executor.enclosing_node()) step.within = enclosing->name;
  if (!executor.plan()) return step;
  const auto views_of = [&](std::span<const size_t> operands) {
    std::vector<engine::TensorView> views(operands.size());
    for (size_t i = 0; i < views.size(); ++i) {
      if (operands[i] == engine::kNone) continue;
      const engine::Location& location = executor.plan()->locations[operands[i]];
      views[i] = {location.type, location.shape};
      step.bytes += byte_size(location.type, views[i].size());
    }
    return views;
  };
  const auto inputs = views_of(compiled.inputs);
  const auto outputs = views_of(compiled.outputs);
  const engine::OperationCount count = engine::count_operations(*compiled.node, {inputs, outputs});
  step.operations = 2 * count.multiply_adds;
  step.multiplies_integers = count.is_integer;
  return step;
}

void add_blocks(const Plan& plan, size_t first_step, std::vector<MemoryBlock>& blocks) {
  std::vector<size_t> starts(plan.buffer_bytes.size());
  std::exclusive_scan(plan.buffer_bytes.begin(), plan.buffer_bytes.end(), starts.begin(),
                      size_t{0});
  // A Concat whose parts are in place takes no step, but may end a lifetime.
  const auto in_run = [&](size_t step) {
    return first_step + std::min(step, plan.steps.size() - 1);
  };
  for (const engine::Block& block : plan.blocks) {
    if (block.bytes == 0) continue;
    blocks.push_back({starts[block.buffer] + block.offset, block.bytes, in_run(block.first_step),
                      in_run(block.last_step)});
  }
}

engine::Tensor with_channels_first(const engine::Tensor& tensor, engine::Allocator& allocator) {
  const auto order = engine::inverse(engine::to_channels_last(tensor.shape().size()));
  const engine::Tensor result(allocator, tensor.type(), engine::permuted(tensor.shape(), order));
  engine::transpose(tensor.view(), order, result.as<std::byte>());
  return result;
}

std::vector<StepOutput> copy_outputs(const Executor& executor, engine::Allocator& allocator) {
  std::vector<StepOutput> outputs;
  const std::vector<engine::Datum> copies = executor.copy_step_outputs();
  for (size_t i = 0; i < copies.size(); ++i) {
    engine::Tensor tensor = copies[i].tensor;
    if (!tensor) continue;
    std::string name = executor.compiled().node->outputs[i]->name;
    if (name.ends_with(kChannelsLast) && tensor.shape().size() >= 3 &&
        !engine::is_packed(tensor.type())) {
      name.resize(name.size() - kChannelsLast.size());
      tensor = with_channels_first(tensor, allocator);
    }
    engine::canonicalize_nans(tensor.view());
    outputs.push_back({name, ApiAccess::wrap(tensor)});
  }
  return outputs;
}

}  // namespace

double planning_milliseconds(const Session& session) {
  return ApiAccess::unwrap(session).graph->context().planning_milliseconds();
}

RunInspection inspect_run(const Session& session, Bindings& bindings,
                          const StepObserver& observer) try {
  engine::InlineGraph& graph = *ApiAccess::unwrap(session).graph;
  engine::PlaceholderBindings& held = ApiAccess::unwrap(bindings);
  RunInspection inspection;
  engine::Run run(graph, held, {}, graph.next_random_key());
  std::map<const engine::CompiledNode*, size_t> places;
  run.finish([&](const Executor& executor, double milliseconds) {
    const InspectedStep step = describe_step(executor, milliseconds);
    const auto [place, is_new] = places.emplace(&executor.compiled(), inspection.steps.size());
    if (!is_new) {
      InspectedStep& total = inspection.steps[place->second];
      total.operations += step.operations;
      total.bytes += step.bytes;
      total.milliseconds += milliseconds;
      ++total.executions;
      return;
    }
    inspection.steps.push_back(step);
    if (executor.plan() && executor.plan()->steps.front().compiled == &executor.compiled())
      add_blocks(*executor.plan(), place->second, inspection.blocks);
    if (observer && !executor.enclosing_node())
      observer(step, copy_outputs(executor, graph.context().allocator));
  });
  // A later turn of a loop may have a plan of its own, most of whose steps are listed already.
  for (MemoryBlock& block : inspection.blocks) {
    block.last_step = std::min(block.last_step, inspection.steps.size() - 1);
    block.first_step = std::min(block.first_step, block.last_step);
  }
  return inspection;
} catch (...) {
  engine::rethrow_at({});
}

}  // namespace twinfer::experimental
