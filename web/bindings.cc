// The C++ API as JavaScript sees it. src/wasm_module.ts declares the same functions.
#include <emscripten/bind.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/api/experimental/streaming.h"
#include "engine/api/experimental/trace.h"
#include "web/file_values.h"

namespace twinfer::web {
namespace {

/// A backend's host manager.
struct Queue {
  Runtime runtime;
  std::string backend;
  HostManager manager;
  uint64_t networks_added = 0;
};

/// A session whose runs go through a queue. It is deleted only when it has none outstanding.
struct Network {
  Network(Queue& queue, const Session& loaded)
      : queue(queue),
        name(std::to_string(queue.networks_added++)),
        placeholders(loaded.placeholders()),
        session(queue.manager.add(name, loaded)) {}
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network() {
    guarded([&] { queue.manager.remove(name); });
  }

  /// To the engine, a name that an input and an output share means the input.
  [[nodiscard]] PlaceholderKey preferring_output(const std::string& key) const {
    const auto last =
        std::ranges::find(placeholders.rbegin(), placeholders.rend(), key, &Placeholder::name);
    return last == placeholders.rend() ? PlaceholderKey(key) : PlaceholderKey(*last);
  }

  Queue& queue;
  std::string name;
  std::vector<Placeholder> placeholders;
  Session session;
  std::optional<Trace> trace;
};

/// Bindings, or the run that has them. A cache grows in place only if nothing else holds it, so
/// this never keeps both. It is deleted before its network.
struct LentBindings {
  /// Not while a run is outstanding.
  Bindings& get() {
    if (run) bindings = run->bindings();
    run.reset();
    return *bindings;
  }

  const Network& network;
  std::optional<Bindings> bindings;
  std::optional<Event> run;
};

// Loading

SessionOptions options_of(const Queue& queue, const val& settings) {
  return {.threads = static_cast<int>(settings["threads"].as<double>()),
          .reproducible = settings["reproducible"].isTrue(),
          .backend = queue.backend,
          .planner = settings["planner"].as<std::string>() == "blob" ? MemoryPlanner::blob
                                                                     : MemoryPlanner::offset,
          .max_sequence_length = static_cast<int64_t>(settings["maxSequenceLength"].as<double>()),
          .overridable_initializers = settings["overridableInitializers"].isTrue(),
          .memory_limit =
              static_cast<size_t>(std::min<double>(settings["memoryLimit"].as<double>(), SIZE_MAX)),
          .time_limit_ms = static_cast<int64_t>(settings["timeLimit"].as<double>()),
          .winograd = settings["winograd"].isTrue()};
}

val load(Queue& queue, const val& files, const val& settings) {
  return guarded([&] {
    return val(
        std::make_unique<Network>(queue, load_with(experimental::load_streaming, queue.runtime,
                                                   files, options_of(queue, settings))));
  });
}

val check(const Queue& queue, const val& files, const val& settings) {
  return guarded([&] {
    const std::vector<std::byte> bytes = contents_of(file_of(files["model"]));
    const SessionOptions options = options_of(queue, settings);
    return array_of(queue.runtime.check_bytes(bytes, options), [](const UnsupportedNode& node) {
      return object_of(
          {{"node", val(node.name)}, {"op", val(node.op)}, {"reason", val(node.reason)}});
    });
  });
}

// The queue

val create_runtime() {
  return guarded([] { return val(Runtime()); });
}

val open_queue(const Runtime& runtime, const std::string& backend) {
  return guarded([&] {
    return val(std::make_unique<Queue>(Queue{runtime, backend, runtime.host_manager(backend)}));
  });
}

val set_max_queued(const Queue& queue, size_t count) {
  return guarded([&] { queue.manager.set_limits({.max_active = 1, .max_queued = count}); });
}

size_t count_outstanding(const Queue& queue) {
  const QueueCounters counters = queue.manager.counters();
  return counters.queued + counters.active;
}

val work(const Queue& queue, double milliseconds) {
  return guarded([&] { experimental::work(queue.manager, milliseconds); });
}

val report_counters(const Queue& queue) {
  const QueueCounters counters = queue.manager.counters();
  return object_of({{"sessions", number(counters.networks)},
                    {"outstanding", number(count_outstanding(queue))},
                    {"refused", number(counters.refused)},
                    {"succeeded", number(counters.succeeded)},
                    {"failed", number(counters.failed)},
                    {"cancelled", number(counters.cancelled)}});
}

// Sessions

val describe_dimension(const Dimension& dimension) {
  return dimension.size ? number(*dimension.size) : text(dimension.name);
}

val describe_tensor(const TensorDescription& tensor) {
  return object_of(
      {{"name", val(tensor.name)},
       {"type", text(name_of(tensor.type))},
       {"shape", tensor.shape ? array_of(*tensor.shape, describe_dimension) : val::array()}});
}

val describe(const Network& network) {
  return guarded([&] {
    return object_of({{"inputs", array_of(network.session.inputs(), describe_tensor)},
                      {"outputs", array_of(network.session.outputs(), describe_tensor)},
                      {"arithmetic", text(name_of(network.session.arithmetic()))},
                      {"instructionSet", text(network.session.instruction_set())}});
  });
}

val report_memory(const Network& network) {
  const MemoryUse use = network.session.memory();
  return object_of({{"weightBytes", number(use.weight_bytes)},
                    {"arenaBytes", number(use.arena_bytes)},
                    {"scratchBytes", number(use.scratch_bytes)},
                    {"peakLiveBytes", number(use.peak_live_bytes)}});
}

val report_assignments(const Network& network) {
  return guarded([&] {
    return array_of(network.session.assignments(), [](const NodeAssignment& assignment) {
      return object_of({{"node", val(assignment.node)},
                        {"op", val(assignment.op)},
                        {"backend", val(assignment.backend)},
                        {"refusals", array_of(assignment.refusals, text)}});
    });
  });
}

val start_trace(Network& network) {
  return guarded([&] {
    if (!network.trace) network.trace.emplace();
  });
}

val end_trace(Network& network) {
  return guarded([&] {
    const std::string json = network.trace.value_or(Trace()).chrome_json();
    network.trace.reset();
    return object_of({{"json", val(json)}});
  });
}

val create_bindings(const Network& network) {
  return guarded([&] {
    return val(std::make_unique<LentBindings>(
        LentBindings{network, network.session.create_bindings(), std::nullopt}));
  });
}

// Bindings

// Every run calls these two, so they take no strings or objects that they can do without.

val allocate_input(LentBindings& lent, const std::string& name, int type, const val& dims) {
  return guarded([&] {
    const Placeholder input = lent.network.session.placeholder(name);
    if (input.role() == Placeholder::Role::output)
      throw Error(ErrorCode::invalid_input, '"' + name + "\" is an output, not an input");
    const std::vector<double> sizes = emscripten::vecFromJSArray<double>(dims);
    Tensor tensor = lent.network.queue.runtime.create_tensor(
        static_cast<ElementType>(type), std::vector<int64_t>(sizes.begin(), sizes.end()));
    lent.get().set(input, tensor);
    return view_of(tensor.bytes());
  });
}

val view(LentBindings& lent, const std::string& name, const val& gather) {
  return guarded([&] {
    const Tensor tensor = lent.get().get(lent.network.preferring_output(name));
    const std::vector<double> dims(tensor.shape().begin(), tensor.shape().end());
    const auto* bytes = reinterpret_cast<const uint8_t*>(tensor.bytes().data());
    return gather(static_cast<int>(tensor.type()),
                  emscripten::typed_memory_view(dims.size(), dims.data()),
                  emscripten::typed_memory_view(tensor.bytes().size(), bytes));
  });
}

val feed_back(LentBindings& lent, const std::string& output, const std::string& input) {
  return guarded([&] { lent.get().feed_back(lent.network.preferring_output(output), input); });
}

val submit(LentBindings& lent, const val& outputs, int priority) {
  return guarded([&] {
    // It gets a copy, since a refusal would lose what was moved. Nothing runs before the reset.
    lent.run = lent.network.session.submit(
        lent.get(),
        {emscripten::vecFromJSArray<std::string>(outputs), priority, lent.network.trace});
    lent.bindings.reset();
  });
}

bool has_ended(const LentBindings& lent) { return lent.run->has_fired(); }

val cancel(const LentBindings& lent) {
  return guarded([&] { lent.run->cancel(); });
}

val outcome(const LentBindings& lent) {
  return guarded([&] {
    const std::optional<Error> error = lent.run->error();
    return error ? failure(error->code(), error->what()) : val::undefined();
  });
}

val run_traced(LentBindings& lent, const val& outputs) {
  return guarded([&] {
    const std::vector<experimental::TracedStep> steps = experimental::run_traced(
        lent.network.session, lent.get(), {emscripten::vecFromJSArray<std::string>(outputs)});
    return array_of(steps, [](const experimental::TracedStep& step) {
      return object_of({{"node", val(step.node)},
                        {"op", val(step.op)},
                        {"shape", val(step.shape)},
                        {"fingerprint", val(step.fingerprint)},
                        {"milliseconds", val(step.milliseconds)}});
    });
  });
}

EMSCRIPTEN_BINDINGS(twinfer) {
  emscripten::function("createRuntime", &create_runtime);
  emscripten::class_<Runtime>("Runtime").function("openQueue", &open_queue);
  emscripten::class_<Queue>("Queue")
      .function("load", &load)
      .function("check", &check)
      .function("setMaxQueued", &set_max_queued)
      .function("work", &work)
      .function("outstanding", &count_outstanding)
      .function("counters", &report_counters);
  emscripten::class_<Network>("Session")
      .function("describe", &describe)
      .function("memory", &report_memory)
      .function("assignments", &report_assignments)
      .function("startTrace", &start_trace)
      .function("endTrace", &end_trace)
      .function("createBindings", &create_bindings);
  emscripten::class_<LentBindings>("Bindings")
      .function("allocateInput", &allocate_input)
      .function("view", &view)
      .function("feedBack", &feed_back)
      .function("submit", &submit)
      .function("hasEnded", &has_ended)
      .function("cancel", &cancel)
      .function("outcome", &outcome)
      .function("runTraced", &run_traced);
}

}  // namespace
}  // namespace twinfer::web
