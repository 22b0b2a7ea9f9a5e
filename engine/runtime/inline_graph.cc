#include "engine/runtime/inline_graph.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/passes/passes.h"

namespace twinfer::engine {

InlineGraph::InlineGraph(std::shared_ptr<Runtime> runtime, const GraphConfig& config,
                         std::string_view backend)
    : runtime_(std::move(runtime)),
      backends_(runtime_->backends().chain_from(backend)),
      context_(config, runtime_->platform(), *runtime_->allocator()) {
  context_.config.instruction_set =
      find_instruction_set(runtime_->instruction_sets(), config.instruction_set).name;
  for (const auto& each : backends_) each->set_up(context_);
}

void InlineGraph::load(Reader read) {
  context_.platform.with_ieee_mode([&] {
    Graph graph = read();
    simplify(graph);
    backends_[0]->optimize(graph);
    signature_ = std::make_shared<const Signature>(graph.signature);
    program_ = std::make_unique<const Program>(std::move(graph), backends_, context_);
    plans_ = std::make_unique<PlanCache>(program_->segments().size());
  });
}

void InlineGraph::run(PlaceholderBindings& bindings, std::span<const std::string> outputs,
                      const Observer* observer) {
  if (&bindings.signature() != signature_.get()) {
    fail(ErrorCode::invalid_argument, {"these bindings belong to another session"});
  }
  std::vector<size_t> wanted(outputs.empty() ? signature_->outputs.size() : outputs.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    wanted[i] = outputs.empty() ? i : signature_->output_index(outputs[i]);
  }
  const Platform& platform = context_.platform;
  platform.with_ieee_mode([&] {
    Run run(*program_, context_, *plans_, bindings, std::move(wanted));
    while (true) {
      const double start = observer ? platform.milliseconds() : 0;
      if (!run.advance()) break;
      if (observer) (*observer)(run, platform.milliseconds() - start);
    }
    bindings.set_outputs(run.take_outputs());
  });
}

}  // namespace twinfer::engine
