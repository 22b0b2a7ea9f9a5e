#include <limits>

#include "engine/api/access.h"
#include "engine/api/experimental/hosting.h"
#include "engine/api/experimental/trace.h"
#include "engine/core/fingerprint.h"
#include "engine/execute/run.h"

namespace twinfer {
namespace {

using engine::ApiAccess;

constexpr double kForever = std::numeric_limits<double>::infinity();

engine::InlineGraph& graph_of(const Session& session) { return *ApiAccess::unwrap(session).graph; }

std::vector<TensorDescription> describe_all(const std::vector<engine::Placeholder>& placeholders) {
  std::vector<TensorDescription> descriptions;
  descriptions.reserve(placeholders.size());
  for (const engine::Placeholder& placeholder : placeholders)
    descriptions.push_back(describe(placeholder));
  return descriptions;
}

constexpr std::string_view kMayBeSlow = ", so it may be slow";

bool may_be_slow(const engine::CompiledNode& compiled) {
  // Even the reference takes only microseconds for so many.
  constexpr int64_t kFewElements = 1024;
  const engine::Node& node = *compiled.node;
  const auto may_be_large = [](const engine::Value* value) {
    if (!value) return false;
    const engine::Dim elements =
        value->info.shape ? product(*value->info.shape) : engine::Dim::unknown();
    // Integers of a size that only a run knows are nearly always a short list of indices.
    return elements.is_constant() ? elements.value() > kFewElements
                                  : engine::is_floating(value->info.type);
  };
  return compiled.backend == "reference" && !compiled.refusals.empty() &&
         !node.op->has(engine::Operator::kView) && !node.op->has(engine::Operator::kContainers) &&
         (std::ranges::any_of(node.inputs, may_be_large) ||
          std::ranges::any_of(node.outputs, may_be_large));
}

void list_assignments(const engine::Program& program, std::vector<NodeAssignment>& list) {
  for (const engine::Segment& segment : program.segments()) {
    for (const engine::CompiledNode& compiled : segment.nodes) {
      list.push_back({compiled.node->name, std::string(engine::shown_name(*compiled.node->op)),
                      std::string(compiled.backend), compiled.refusals});
      if (may_be_slow(compiled)) list.back().refusals.back() += kMayBeSlow;
      for (const auto& inner : compiled.subprograms) {
        if (inner) list_assignments(*inner, list);
      }
    }
  }
}

std::shared_ptr<engine::Trace> trace_of(const RunOptions& options) {
  return options.trace ? ApiAccess::unwrap(*options.trace) : nullptr;
}

std::shared_ptr<engine::Request> make_request(const Session& session, Bindings& bindings,
                                              const RunOptions& options) {
  return std::make_shared<engine::Request>(ApiAccess::unwrap(session).graph,
                                           std::move(ApiAccess::unwrap(bindings)), options.outputs,
                                           trace_of(options));
}

}  // namespace

bool NodeAssignment::is_slow() const {
  return !refusals.empty() && refusals.back().ends_with(kMayBeSlow);
}

Trace::Trace() : trace_(std::make_shared<engine::Trace>()) {}
std::string Trace::chrome_json() const { return ApiAccess::unwrap(*this)->chrome_json(); }

bool Event::has_fired() const { return ApiAccess::unwrap(*this).request->event().has_fired(); }

void Event::wait() const {
  static_cast<void>(wait_for(std::chrono::duration<double, std::milli>(kForever)));
}

bool Event::wait_for(std::chrono::duration<double, std::milli> timeout) const {
  return has_fired() || state_->manager->wait(*state_->request, timeout.count());
}

void Event::cancel() const {
  if (!has_fired()) state_->manager->cancel(*state_->request);
}

std::optional<Error> Event::error() const {
  wait();
  return state_->request->event().error();
}

Bindings Event::bindings() const {
  wait();
  return ApiAccess::wrap(state_->request->bindings());
}

std::vector<TensorDescription> Session::inputs() const {
  return describe_all(graph_of(*this).signature()->inputs);
}
std::vector<TensorDescription> Session::outputs() const {
  return describe_all(graph_of(*this).signature()->outputs);
}

std::vector<Placeholder> Session::placeholders() const {
  const auto& signature = graph_of(*this).signature();
  std::vector<Placeholder> placeholders;
  placeholders.reserve(signature->size());
  for (size_t i = 0; i < signature->size(); ++i)
    placeholders.push_back(ApiAccess::wrap(signature, i));
  return placeholders;
}

Placeholder Session::placeholder(std::string_view name) const {
  const auto& signature = graph_of(*this).signature();
  return ApiAccess::wrap(signature, signature->index_of(name));
}

const ModelMetadata& Session::metadata() const { return graph_of(*this).metadata(); }

Arithmetic Session::arithmetic() const { return graph_of(*this).context().arithmetic; }
std::string_view Session::instruction_set() const {
  return graph_of(*this).context().options.instruction_set;
}
std::string_view Session::backend() const { return graph_of(*this).backend(); }
int Session::threads() const { return graph_of(*this).context().options.threads; }

std::vector<NodeAssignment> Session::assignments() const {
  std::vector<NodeAssignment> list;
  list_assignments(graph_of(*this).program(), list);
  return list;
}

MemoryUse Session::memory() const {
  const engine::GraphContext& context = graph_of(*this).context();
  return {context.weight_bytes(), context.arenas.bytes(),
          context.scratch.bytes() + context.temporaries->idle_bytes(), context.live_bytes()};
}

Bindings Session::create_bindings() const try {
  return ApiAccess::wrap(engine::PlaceholderBindings(graph_of(*this).signature(),
                                                     graph_of(*this).runtime()->allocator()));
} catch (...) {
  engine::rethrow_at({});
}

void Session::run(Bindings& bindings, const RunOptions& options) const try {
  const auto& [graph, manager, network] = ApiAccess::unwrap(*this);
  engine::PlaceholderBindings& held = ApiAccess::unwrap(bindings);
  if (!manager) {
    return engine::Run(*graph, held, options.outputs, graph->next_random_key(),
                       trace_of(options).get())
        .finish();
  }

  // The bindings are moved and not copied, since a cache can grow in place only if nothing else
  // holds it.
  const auto request = make_request(*this, bindings, options);
  try {
    manager->submit(network, request, options.priority, true);
  } catch (...) {
    held = std::move(request->bindings());
    throw;
  }
  if (!request->event().has_fired()) manager->wait(*request, kForever);
  held = std::move(request->bindings());
  if (const auto& error = request->event().error()) throw Error(*error);
} catch (...) {
  engine::rethrow_at({});
}

Event Session::submit(Bindings bindings, const RunOptions& options) const {
  return experimental::submit(*this, std::move(bindings), options, {});
}

Event experimental::submit(const Session& session, Bindings bindings, const RunOptions& options,
                           RunHooks hooks) try {
  const auto& [graph, manager, network] = ApiAccess::unwrap(session);
  const auto request = make_request(session, bindings, options);
  request->set_hooks(std::move(hooks.allocate_output), std::move(hooks.on_end));
  Event event = ApiAccess::wrap(engine::EventState{request, manager});
  if (manager) {
    manager->submit(network, request, options.priority, false);
  } else {
    request->execute();
    request->finish();
  }
  return event;
} catch (...) {
  engine::rethrow_at({});
}

struct experimental::PausableRun::State {
  std::shared_ptr<engine::InlineGraph> graph;
  std::shared_ptr<engine::Trace> trace;
  std::optional<engine::Run> run;
};

experimental::PausableRun::PausableRun(const Session& session, Bindings& bindings,
                                       const RunOptions& options) try
    : state_(std::make_unique<State>()) {
  engine::InlineGraph& graph = *(state_->graph = ApiAccess::unwrap(session).graph);
  engine::PlaceholderBindings& held = ApiAccess::unwrap(bindings);
  state_->trace = trace_of(options);
  state_->run.emplace(graph, held, options.outputs, graph.next_random_key(), state_->trace.get());
} catch (...) {
  engine::rethrow_at({});
}

experimental::PausableRun::~PausableRun() = default;

bool experimental::PausableRun::work(double milliseconds) try {
  return state_->run->work_until(state_->graph->context().platform.milliseconds() + milliseconds);
} catch (...) {
  engine::rethrow_at({});
}

std::vector<experimental::TracedStep> experimental::run_traced(const Session& session,
                                                               Bindings& bindings,
                                                               const RunOptions& options) try {
  engine::InlineGraph& graph = graph_of(session);
  engine::PlaceholderBindings& held = ApiAccess::unwrap(bindings);
  std::vector<TracedStep> steps;
  engine::Run run(graph, held, options.outputs, graph.next_random_key());
  run.finish([&](const engine::Executor& executor, double milliseconds) {
    std::vector<engine::Tensor> outputs;
    for (const engine::Datum& output : executor.copy_step_outputs()) {
      if (!output.tensor) continue;
      // A NaN's bits may differ between targets until it leaves the engine.
      engine::canonicalize_nans(outputs.emplace_back(output.tensor).view());
    }
    const engine::Node& node = *executor.compiled().node;
    steps.push_back({node.name, std::string(engine::shown_name(*node.op)),
                     engine::compose({executor.step_shape()}), engine::fingerprint(outputs),
                     milliseconds});
  });
  return steps;
} catch (...) {
  engine::rethrow_at({});
}

}  // namespace twinfer
