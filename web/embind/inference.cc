// The C++ API as JavaScript sees it. src/wasm/wasm_module.ts declares the same functions.
#include <emscripten/bind.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/api/experimental/streaming.h"
#include "engine/api/experimental/trace.h"
#include "web/embind/file_values.h"

namespace twinfer::web {
namespace {

/// A loaded model. It is deleted after its bindings.
struct Model {
  /// To the engine, a name that an input and an output share means the input.
  [[nodiscard]] PlaceholderKey preferring_output(const std::string& key) const {
    const auto last =
        std::ranges::find(placeholders.rbegin(), placeholders.rend(), key, &Placeholder::name);
    return last == placeholders.rend() ? PlaceholderKey(key) : PlaceholderKey(*last);
  }

  Runtime runtime;
  Session session;
  std::vector<Placeholder> placeholders = session.placeholders();
  std::optional<Trace> trace;
};

/// Bindings, and the run that is under way on them.
struct ModelBindings {
  const Model& model;
  Bindings bindings;
  std::unique_ptr<experimental::PausableRun> run;
};

// Loading

SessionOptions options_of(const val& settings) {
  const val seed = settings["seed"];
  return {.threads = static_cast<int>(settings["threads"].as<double>()),
          .reproducible = settings["reproducible"].isTrue(),
          .backend = settings["backend"].as<std::string>(),
          .planner = settings["planner"].as<std::string>() == "blob" ? MemoryPlanner::blob
                                                                     : MemoryPlanner::offset,
          .max_sequence_length = static_cast<int64_t>(settings["maxSequenceLength"].as<double>()),
          .overridable_initializers = settings["overridableInitializers"].isTrue(),
          .memory_limit =
              static_cast<size_t>(std::min<double>(settings["memoryLimit"].as<double>(), SIZE_MAX)),
          .time_limit_ms = static_cast<int64_t>(settings["timeLimit"].as<double>()),
          .winograd = settings["winograd"].isTrue(),
          .seed = seed.isNumber() ? std::optional(static_cast<uint64_t>(seed.as<double>()))
                                  : std::nullopt};
}

val load(const Runtime& runtime, const val& files, const val& settings) {
  return guarded([&] {
    return val(std::make_unique<Model>(Model{
        runtime, load_with(experimental::load_streaming, runtime, files, options_of(settings))}));
  });
}

val check(const Runtime& runtime, const val& files, const val& settings) {
  return guarded([&] {
    const std::vector<std::byte> bytes = contents_of(source_of(files["model"]));
    return array_of(
        runtime.check_bytes(bytes, options_of(settings)), [](const UnsupportedNode& node) {
          return object_of(
              {{"node", val(node.name)}, {"op", val(node.op)}, {"reason", val(node.reason)}});
        });
  });
}

val create_runtime() {
  return guarded([] { return val(Runtime()); });
}

// Sessions

val describe_dimension(const Dimension& dimension) {
  return dimension.size ? number(*dimension.size) : text(dimension.name);
}

val describe_tensor(const TensorDescription& tensor) {
  return object_of(
      {{"name", val(tensor.name)},
       {"type", text(name_of(tensor.type))},
       {"shape", tensor.shape ? array_of(*tensor.shape, describe_dimension) : val::undefined()}});
}

val describe_metadata(const ModelMetadata& metadata) {
  const auto entry = [](const auto& property) {
    return array_of(std::array{property.first, property.second}, text);
  };
  return object_of({{"producerName", val(metadata.producer_name)},
                    {"producerVersion", val(metadata.producer_version)},
                    {"domain", val(metadata.domain)},
                    {"graphName", val(metadata.graph_name)},
                    {"description", val(metadata.description)},
                    {"version", number(metadata.version)},
                    {"properties", array_of(metadata.properties, entry)}});
}

val describe(const Model& model) {
  return guarded([&] {
    return object_of({{"inputs", array_of(model.session.inputs(), describe_tensor)},
                      {"outputs", array_of(model.session.outputs(), describe_tensor)},
                      {"metadata", describe_metadata(model.session.metadata())},
                      {"arithmetic", text(name_of(model.session.arithmetic()))},
                      {"instructionSet", text(model.session.instruction_set())}});
  });
}

val report_memory(const Model& model) {
  const MemoryUse use = model.session.memory();
  return object_of({{"weightBytes", number(use.weight_bytes)},
                    {"arenaBytes", number(use.arena_bytes)},
                    {"scratchBytes", number(use.scratch_bytes)},
                    {"peakLiveBytes", number(use.peak_live_bytes)}});
}

val report_assignments(const Model& model) {
  return guarded([&] {
    return array_of(model.session.assignments(), [](const NodeAssignment& assignment) {
      return object_of({{"node", val(assignment.node)},
                        {"op", val(assignment.op)},
                        {"backend", val(assignment.backend)},
                        {"refusals", array_of(assignment.refusals, text)},
                        {"isSlow", val(assignment.is_slow())}});
    });
  });
}

val start_trace(Model& model) {
  return guarded([&] {
    if (!model.trace) model.trace.emplace();
  });
}

val end_trace(Model& model) {
  return guarded([&] {
    const std::string json = model.trace.value_or(Trace()).chrome_json();
    model.trace.reset();
    return object_of({{"json", val(json)}});
  });
}

val create_bindings(const Model& model) {
  return guarded([&] {
    return val(
        std::make_unique<ModelBindings>(ModelBindings{model, model.session.create_bindings()}));
  });
}

// Bindings

// Every run calls these two, so they take no strings or objects that they can do without.

val allocate_input(ModelBindings& bound, const std::string& name, int type, const val& dims) {
  return guarded([&] {
    const Placeholder input = bound.model.session.placeholder(name);
    if (input.role() == Placeholder::Role::output)
      throw Error(ErrorCode::invalid_input, '"' + name + "\" is an output, not an input");
    const std::vector<double> sizes = emscripten::vecFromJSArray<double>(dims);
    Tensor tensor = bound.model.runtime.create_tensor(
        static_cast<ElementType>(type), std::vector<int64_t>(sizes.begin(), sizes.end()));
    bound.bindings.set(input, tensor);
    return view_of(tensor.bytes());
  });
}

val view(ModelBindings& bound, const std::string& name, const val& gather) {
  return guarded([&] {
    const Tensor tensor = bound.bindings.get(bound.model.preferring_output(name));
    const std::vector<double> dims(tensor.shape().begin(), tensor.shape().end());
    const auto* bytes = reinterpret_cast<const uint8_t*>(tensor.bytes().data());
    return gather(static_cast<int>(tensor.type()),
                  emscripten::typed_memory_view(dims.size(), dims.data()),
                  emscripten::typed_memory_view(tensor.bytes().size(), bytes));
  });
}

val feed_back(ModelBindings& bound, const std::string& output, const std::string& input) {
  return guarded([&] { bound.bindings.feed_back(bound.model.preferring_output(output), input); });
}

val start(ModelBindings& bound, const val& outputs) {
  return guarded([&] {
    bound.run = std::make_unique<experimental::PausableRun>(
        bound.model.session, bound.bindings,
        RunOptions{.outputs = emscripten::vecFromJSArray<std::string>(outputs),
                   .trace = bound.model.trace});
  });
}

val work(ModelBindings& bound, double milliseconds) {
  return guarded([&] {
    if (bound.run->work(milliseconds)) bound.run.reset();
  });
}

bool is_running(const ModelBindings& bound) { return bound.run != nullptr; }

void stop(ModelBindings& bound) { bound.run.reset(); }

val run_traced(ModelBindings& bound, const val& outputs) {
  return guarded([&] {
    const std::vector<experimental::TracedStep> steps = experimental::run_traced(
        bound.model.session, bound.bindings, {emscripten::vecFromJSArray<std::string>(outputs)});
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
  emscripten::class_<Runtime>("Runtime").function("load", &load).function("check", &check);
  emscripten::class_<Model>("Session")
      .function("describe", &describe)
      .function("memory", &report_memory)
      .function("assignments", &report_assignments)
      .function("startTrace", &start_trace)
      .function("endTrace", &end_trace)
      .function("createBindings", &create_bindings);
  emscripten::class_<ModelBindings>("Bindings")
      .function("allocateInput", &allocate_input)
      .function("view", &view)
      .function("feedBack", &feed_back)
      .function("start", &start)
      .function("work", &work)
      .function("isRunning", &is_running)
      .function("stop", &stop)
      .function("runTraced", &run_traced);
}

}  // namespace
}  // namespace twinfer::web
