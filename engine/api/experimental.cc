#include "engine/api/access.h"
#include "engine/api/experimental/streaming.h"
#include "engine/api/experimental/trace.h"
#include "engine/core/fingerprint.h"

namespace twinfer::experimental {

using engine::ApiAccess;

Session load_streaming(const Runtime& runtime, std::uint64_t size, const ReadBytes& read,
                       const SessionOptions& options) {
  return ApiAccess::load(runtime, {size, read}, options);
}

std::vector<TracedStep> run_traced(const Session& session, Bindings& bindings,
                                   const RunOptions& options) try {
  engine::InlineGraph& graph = ApiAccess::unwrap(session);
  std::vector<TracedStep> steps;
  const auto record = [&](const engine::Run& run, double milliseconds) {
    // Copies, since a NaN's bits may differ between targets until it leaves the engine.
    std::vector<engine::Tensor> outputs;
    for (const engine::TensorView& output : run.step_outputs()) {
      outputs.push_back(engine::converted(graph.context().allocator, output, output.type));
      engine::canonicalize_nans(outputs.back().view());
    }
    steps.push_back({run.node().name, std::string(run.node().op->name),
                     engine::compose({outputs[0].shape()}), engine::fingerprint(outputs),
                     milliseconds});
  };
  const engine::InlineGraph::Observer observer = record;
  graph.run(ApiAccess::unwrap(bindings), options.outputs, &observer);
  return steps;
} catch (...) {
  engine::rethrow_at({});
}

}  // namespace twinfer::experimental
