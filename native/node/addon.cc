// The C++ API as Node sees it. web/src/addon/addon_module.ts declares the same functions.
#include "engine/api/experimental/encoded_tensor.h"
#include "native/node/loading.h"
#include "native/node/run_threads.h"

namespace twinfer::node {
namespace {

using Arguments = Napi::CallbackInfo;
using bridge::Model;

/// One for each time that the addon is loaded.
struct Addon {
  explicit Addon(Napi::Env env) : threads(env, runtime) {}

  static Addon& of(const Js& js) { return *js.env.GetInstanceData<Addon>(); }

  Runtime runtime;
  RunThreads threads;
  uint64_t sessions_loaded = 0;
  /// JavaScript's own, which throws where Node-API's would end the process.
  Napi::FunctionReference array_buffer;
  Napi::FunctionReference session_class;
  Napi::FunctionReference bindings_class;
};

/// A model, and the same as a host manager's network.
struct ManagedModel {
  ManagedModel(Model loaded, HostManager of, std::string as)
      : model(std::move(loaded)), manager(std::move(of)), name(std::move(as)) {}
  ManagedModel(const ManagedModel&) = delete;
  ManagedModel& operator=(const ManagedModel&) = delete;
  ~ManagedModel() {
    std::ignore = failure_of([&] { manager.remove(name); });
  }

  Model model;
  HostManager manager;
  std::string name;
  Session managed = manager.add(name, model.session);
};

/// Bindings, and the run that is under way on them.
struct ModelBindings : std::enable_shared_from_this<ModelBindings> {
  explicit ModelBindings(std::shared_ptr<ManagedModel> of)
      : owner(std::move(of)), bindings(model().session.create_bindings()) {}

  [[nodiscard]] Model& model() const { return owner->model; }

  std::shared_ptr<ManagedModel> owner;
  /// Those of JavaScript into which the last run has written outputs.
  std::vector<Napi::Reference<Napi::ArrayBuffer>> arrays;
  Bindings bindings;
  std::unique_ptr<experimental::PausableRun> in_place;
  std::optional<Event> submitted;
  std::vector<bridge::Held> fed;
};

using SessionHandle = Handle<ManagedModel>;
using BindingsHandle = Handle<ModelBindings>;

// Loading

Napi::Value load(const Arguments& call) {
  const Js js{call.Env()};
  const Runtime runtime = Addon::of(js).runtime;
  const auto use = [runtime](const auto& bytes, const SessionOptions& options) -> Outcome {
    const Session session = experimental::load_streaming(runtime, bytes, options);
    return [runtime, session](const Js& later) {
      Addon& addon = Addon::of(later);
      return SessionHandle::wrap(addon.session_class, Model{runtime, session},
                                 addon.threads.manager(session.backend()),
                                 std::to_string(++addon.sessions_loaded));
    };
  };
  return with_files(runtime, call[0], bridge::options_of(js, call[1]), call[2].As<Napi::Function>(),
                    use);
}

Napi::Value check(const Arguments& call) {
  const Js js{call.Env()};
  const Runtime runtime = Addon::of(js).runtime;
  const auto use = [runtime](const auto& file, const SessionOptions& options) -> Outcome {
    std::vector<std::byte> bytes(file.size);
    file.read(0, bytes);
    return [nodes = runtime.check_bytes(bytes, options)](const Js& later) {
      return bridge::report(later, nodes);
    };
  };
  return with_files(runtime, call[0], bridge::options_of(js, call[1]), call[2].As<Napi::Function>(),
                    use);
}

// Sessions

Napi::Value describe(const ManagedModel& self, const Js& js, const Arguments& /*call*/) {
  return bridge::describe(js, self.model);
}

Napi::Value report_memory(const ManagedModel& self, const Js& js, const Arguments& /*call*/) {
  return bridge::report_memory(js, self.model);
}

Napi::Value report_assignments(const ManagedModel& self, const Js& js, const Arguments& /*call*/) {
  return bridge::report_assignments(js, self.model);
}

void start_trace(ManagedModel& self, const Js& /*js*/, const Arguments& /*call*/) {
  self.model.start_trace();
}

Napi::Value end_trace(ManagedModel& self, const Js& js, const Arguments& /*call*/) {
  return bridge::end_trace(js, self.model);
}

void set_most_active(const ManagedModel& self, const Js& /*js*/, const Arguments& call) {
  self.manager.set_limits({static_cast<size_t>(Js::number_of(call[0])), SIZE_MAX});
}

void drop(ManagedModel& self, const Js& /*js*/, const Arguments& call) {
  self.model.held.drop(Js::list_of(call[0], Js::number_of));
}

Napi::Value create_bindings(ManagedModel& /*self*/, const Js& js, const Arguments& call) {
  return BindingsHandle::wrap(Addon::of(js).bindings_class, SessionHandle::held_by(call.This()));
}

Napi::Value delete_session(ManagedModel& /*self*/, const Js& js, const Arguments& call) {
  return free_off_loop(js.env, std::move(SessionHandle::held_by(call.This())));
}

// Bindings

void set(ModelBindings& self, const Js& /*js*/, const Arguments& call) {
  const Placeholder input = self.model().input(Js::text_of(call[0]));
  const auto size = [](const Napi::Value& each) { return each.As<Napi::Number>().Int64Value(); };
  const std::vector<int64_t> shape = Js::list_of(call[2], size);
  const std::span<std::byte> bytes = Js::bytes_of(call[3]);
  if (bytes.empty() && std::ranges::count(shape, 0) == 0)
    throw Error(ErrorCode::invalid_input, "input \"" + input.name() + "\" has lost its data");
  Tensor tensor = experimental::create_encoded_tensor(
      self.model().runtime, static_cast<ElementType>(size(call[1])), shape, bytes.size());
  std::ranges::copy(bytes, tensor.bytes().begin());
  self.bindings.set(input, tensor);
}

Napi::ArrayBuffer new_array(const Js& js, size_t bytes) {
  return Addon::of(js).array_buffer.New({js.number(bytes)}).As<Napi::ArrayBuffer>();
}

Napi::ArrayBuffer array_of(const ModelBindings& self, const Js& js, std::span<std::byte> bytes) {
  for (const auto& held : self.arrays) {
    Napi::ArrayBuffer array = held.Value();
    if (array.Data() == bytes.data() && array.ByteLength() == bytes.size()) return array;
  }
  Napi::ArrayBuffer copy = new_array(js, bytes.size());
  std::ranges::copy(bytes, static_cast<std::byte*>(copy.Data()));
  return copy;
}

Napi::Value get(const ModelBindings& self, const Js& js, const Arguments& call) {
  Tensor tensor = self.bindings.get(self.model().preferring_output(Js::text_of(call[0])));
  const auto number = [&](int64_t size) { return js.number(size); };
  const std::array<Napi::Value, 3> parts{js.number(static_cast<int>(tensor.type())),
                                         js.array(tensor.shape(), number),
                                         array_of(self, js, tensor.bytes())};
  return js.array(parts, std::identity());
}

void hold(ModelBindings& self, const Js& /*js*/, const Arguments& call) {
  const Placeholder input = self.model().input(Js::text_of(call[0]));
  self.model().held.add(Js::number_of(call[1]), {self.bindings, input});
}

void bind_held(ModelBindings& self, const Js& /*js*/, const Arguments& call) {
  self.fed = self.model().held.bind(self.bindings, self.model().placeholders,
                                    Js::list_of(call[0], Js::number_of));
}

Napi::Value hold_caches(ModelBindings& self, const Js& js, const Arguments& call) {
  Model& model = self.model();
  bridge::NewCaches caches = model.held.add_caches(model.runtime, self.bindings, model.placeholders,
                                                   self.fed, Js::number_of(call[0]));
  const Napi::ArrayBuffer numbers =
      array_of(self, js, std::as_writable_bytes(std::span(caches.numbers)));
  Napi::ArrayBuffer bytes = new_array(js, caches.bytes);
  auto* next = static_cast<std::byte*>(bytes.Data());
  for (const Tensor& added : caches.added) next = std::ranges::copy(added.bytes(), next).out;
  return js.object({{"numbers", Napi::Float64Array::New(js.env, caches.numbers.size(), numbers, 0)},
                    {"bytes", Napi::Uint8Array::New(js.env, caches.bytes, bytes, 0)}});
}

void feed_back(ModelBindings& self, const Js& /*js*/, const Arguments& call) {
  self.bindings.feed_back(self.model().preferring_output(Js::text_of(call[0])),
                          Js::text_of(call[1]));
}

RunOptions run_options(const ModelBindings& self, const Napi::Value& outputs) {
  return {.outputs = Js::list_of(outputs, Js::text_of), .trace = self.model().trace};
}

void start(ModelBindings& self, const Js& /*js*/, const Arguments& call) {
  self.in_place = std::make_unique<experimental::PausableRun>(self.model().session, self.bindings,
                                                              run_options(self, call[0]));
}

void work(ModelBindings& self, const Js& /*js*/, const Arguments& call) {
  if (self.in_place->work(Js::number_of(call[0]))) self.in_place.reset();
}

Napi::Value is_running(const ModelBindings& self, const Js& js, const Arguments& /*call*/) {
  return js.flag(self.in_place != nullptr);
}

void stop(ModelBindings& self, const Js& /*js*/, const Arguments& /*call*/) {
  self.in_place.reset();
  if (self.submitted) self.submitted->cancel();
}

Napi::Value submit(ModelBindings& self, const Js& js, const Arguments& call) {
  RunOptions options = run_options(self, call[0]);
  options.priority = call[1].As<Napi::Number>();
  const auto ended = Napi::Promise::Deferred::New(js.env);
  RunThreads::Listener listener;
  listener.on_end = [held = self.shared_from_this(), ended](const Js& later, const Event& run,
                                                            double milliseconds) {
    held->bindings = run.bindings();
    held->submitted.reset();
    const std::optional<Error> error = run.error();
    ended.Resolve(error ? later.failure(*error)
                        : later.object({{"milliseconds", later.number(milliseconds)}}));
  };
  if (call[2].ToBoolean()) {
    listener.allocate_output = [&self, js](size_t bytes) -> std::byte* {
      try {
        const auto& array = self.arrays.emplace_back(Napi::Persistent(new_array(js, bytes)));
        return static_cast<std::byte*>(array.Value().Data());
      } catch (const Napi::Error&) {
        return nullptr;
      }
    };
  }
  self.submitted = Addon::of(js).threads.submit(self.owner->managed, std::move(self.bindings),
                                                options, std::move(listener));
  return ended.Promise();
}

Napi::Value run_traced(ModelBindings& self, const Js& js, const Arguments& call) {
  const RunOptions options{Js::list_of(call[0], Js::text_of)};
  return bridge::report(js, experimental::run_traced(self.model().session, self.bindings, options));
}

void delete_bindings(ModelBindings& /*self*/, const Js& /*js*/, const Arguments& call) {
  BindingsHandle::held_by(call.This()).reset();
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  auto addon = std::make_unique<Addon>(env);
  addon->array_buffer = Napi::Persistent(env.Global().Get("ArrayBuffer").As<Napi::Function>());
  addon->session_class = Napi::Persistent(SessionHandle::DefineClass(
      env, "Session",
      {SessionHandle::method<describe>("describe"), SessionHandle::method<report_memory>("memory"),
       SessionHandle::method<report_assignments>("assignments"),
       SessionHandle::method<start_trace>("startTrace"),
       SessionHandle::method<end_trace>("endTrace"),
       SessionHandle::method<set_most_active>("setMostActive"), SessionHandle::method<drop>("drop"),
       SessionHandle::method<create_bindings>("createBindings"),
       SessionHandle::method<delete_session>("delete")}));
  addon->bindings_class = Napi::Persistent(BindingsHandle::DefineClass(
      env, "Bindings",
      {BindingsHandle::method<set>("set"), BindingsHandle::method<get>("get"),
       BindingsHandle::method<hold>("hold"), BindingsHandle::method<bind_held>("bindHeld"),
       BindingsHandle::method<hold_caches>("holdCaches"),
       BindingsHandle::method<feed_back>("feedBack"), BindingsHandle::method<start>("start"),
       BindingsHandle::method<work>("work"), BindingsHandle::method<is_running>("isRunning"),
       BindingsHandle::method<stop>("stop"), BindingsHandle::method<submit>("submit"),
       BindingsHandle::method<run_traced>("runTraced"),
       BindingsHandle::method<delete_bindings>("delete")}));
  env.SetInstanceData(addon.release());
  exports.Set("load", Napi::Function::New<load>(env));
  exports.Set("check", Napi::Function::New<check>(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(twinfer, initialize)

}  // namespace twinfer::node
