// The C++ API as JavaScript sees it. src/wasm/wasm_module.ts declares the same functions.
#include <emscripten/bind.h>

#include <memory>
#include <vector>

#include "engine/api/experimental/encoded_tensor.h"
#include "engine/api/experimental/streaming.h"
#include "web/bridge/reports.h"
#include "web/embind/file_values.h"

namespace twinfer::web {
namespace {

using bridge::Model;

/// See web/bridge/reports.h.
struct Js {
  using Value = val;

  static val text(std::string_view utf8) { return web::text(utf8); }
  static val number(auto value) { return web::number(value); }
  static val flag(bool value) { return val(value); }
  static val undefined() { return val::undefined(); }
  static val array(const auto& items, auto convert) { return array_of(items, convert); }
  static val object(std::initializer_list<std::pair<const char*, val>> fields) {
    return object_of(fields);
  }

  static std::string text_at(const val& of, const char* key) { return of[key].as<std::string>(); }
  static bool flag_at(const val& of, const char* key) { return of[key].isTrue(); }
  static double number_at(const val& of, const char* key) {
    const val field = of[key];
    return field.isNumber() ? field.as<double>() : -1;
  }
};
constexpr Js kJs;

/// Bindings, and the run that is under way on them. They are deleted before their model.
struct ModelBindings {
  Model& model;
  Bindings bindings;
  std::unique_ptr<experimental::PausableRun> run;
  std::vector<bridge::Held> fed;
};

// Loading

val load(const Runtime& runtime, const val& files, const val& settings) {
  return guarded([&] {
    return val(std::make_unique<Model>(
        Model{runtime, load_with(experimental::load_streaming, runtime, files,
                                 bridge::options_of(kJs, settings))}));
  });
}

val check(const Runtime& runtime, const val& files, const val& settings) {
  return guarded([&] {
    const std::vector<std::byte> bytes = contents_of(source_of(files["model"]));
    return bridge::report(kJs, runtime.check_bytes(bytes, bridge::options_of(kJs, settings)));
  });
}

val create_runtime() {
  return guarded([] { return val(Runtime()); });
}

// Sessions

val describe(const Model& model) {
  return guarded([&] { return bridge::describe(kJs, model); });
}

val report_memory(const Model& model) { return bridge::report_memory(kJs, model); }

val report_assignments(const Model& model) {
  return guarded([&] { return bridge::report_assignments(kJs, model); });
}

val start_trace(Model& model) {
  return guarded([&] { model.start_trace(); });
}

val end_trace(Model& model) {
  return guarded([&] { return bridge::end_trace(kJs, model); });
}

val create_bindings(Model& model) {
  return guarded([&] {
    return val(
        std::make_unique<ModelBindings>(ModelBindings{model, model.session.create_bindings()}));
  });
}

// Bindings

// Every run calls these two, so they take no strings or objects that they can do without.

val allocate_input(ModelBindings& bound, const std::string& name, int type, const val& dims,
                   size_t bytes) {
  return guarded([&] {
    const Placeholder input = bound.model.input(name);
    const std::vector<double> sizes = emscripten::vecFromJSArray<double>(dims);
    Tensor tensor = experimental::create_encoded_tensor(
        bound.model.runtime, static_cast<ElementType>(type),
        std::vector<int64_t>(sizes.begin(), sizes.end()), bytes);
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

val hold(ModelBindings& bound, const std::string& name, double id) {
  return guarded([&] { bound.model.held.add(id, {bound.bindings, bound.model.input(name)}); });
}

val bind_held(ModelBindings& bound, const val& pairs) {
  return guarded([&] {
    bound.fed = bound.model.held.bind(bound.bindings, bound.model.placeholders,
                                      emscripten::vecFromJSArray<double>(pairs));
  });
}

val hold_caches(ModelBindings& bound, double first_id) {
  return guarded([&] {
    Model& model = bound.model;
    bridge::NewCaches caches = model.held.add_caches(model.runtime, bound.bindings,
                                                     model.placeholders, bound.fed, first_id);
    const val numbers(emscripten::typed_memory_view(caches.numbers.size(), caches.numbers.data()));
    const val bytes = val::global("Uint8Array").new_(caches.bytes);
    size_t at = 0;
    for (Tensor& added : caches.added) {
      bytes.call<void>("set", view_of(added.bytes()), at);
      at += added.bytes().size();
    }
    return object_of({{"numbers", numbers.call<val>("slice")}, {"bytes", bytes}});
  });
}

void drop(Model& model, const val& ids) {
  model.held.drop(emscripten::vecFromJSArray<double>(ids));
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
    const RunOptions options{emscripten::vecFromJSArray<std::string>(outputs)};
    return bridge::report(kJs,
                          experimental::run_traced(bound.model.session, bound.bindings, options));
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
      .function("drop", &drop)
      .function("createBindings", &create_bindings);
  emscripten::class_<ModelBindings>("Bindings")
      .function("allocateInput", &allocate_input)
      .function("view", &view)
      .function("hold", &hold)
      .function("bindHeld", &bind_held)
      .function("holdCaches", &hold_caches)
      .function("feedBack", &feed_back)
      .function("start", &start)
      .function("work", &work)
      .function("isRunning", &is_running)
      .function("stop", &stop)
      .function("runTraced", &run_traced);
}

}  // namespace
}  // namespace twinfer::web
