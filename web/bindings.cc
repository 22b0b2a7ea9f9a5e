// The C++ API as JavaScript sees it. src/bindings.ts declares the same functions.
//
// No exception may cross in either direction: one that unwinds out of wasm loses its message and
// leaves the stack pointer where it was. So each function returns its result or a failure.
#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "engine/api/experimental/streaming.h"
#include "engine/api/experimental/trace.h"
#include "engine/api/twinfer.h"

namespace twinfer::web {
namespace {

using emscripten::val;

// Embind reads a std::string as UTF-8, but a C string as Latin-1.
val text(std::string_view utf8) { return val(std::string(utf8)); }

// Valid until the next call into the module, which may grow its memory.
val view_of(std::span<std::byte> bytes) {
  return val(emscripten::typed_memory_view(bytes.size(), reinterpret_cast<uint8_t*>(bytes.data())));
}

template <class Items, class Convert>
val array_of(const Items& items, Convert convert) {
  val array = val::array();
  unsigned index = 0;
  for (const auto& item : items) array.set(index++, convert(item));
  return array;
}

// The message is not copied inside wasm, which may just have run out of memory.
val failure(ErrorCode code, const char* message) {
  val result = val::object();
  result.set("failure", text(name_of(code)));
  result.set("message", val::u8string(message));
  return result;
}

template <class Call>
val guarded(Call call) {
  try {
    return call();
  } catch (const Error& error) {
    return failure(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failure(ErrorCode::out_of_memory, "out of memory");
  }
}

val describe_dimension(const Dimension& dimension) {
  return dimension.size ? val(static_cast<double>(*dimension.size)) : text(dimension.name);
}

val describe_tensor(const TensorDescription& description) {
  val result = val::object();
  result.set("name", description.name);
  result.set("type", text(name_of(description.type)));
  result.set("shape",
             description.shape ? array_of(*description.shape, describe_dimension) : val::array());
  return result;
}

val describe_step(const experimental::TracedStep& step) {
  val result = val::object();
  result.set("node", step.node);
  result.set("op", step.op);
  result.set("shape", step.shape);
  result.set("fingerprint", step.fingerprint);
  result.set("milliseconds", step.milliseconds);
  return result;
}

RunOptions asking_for(const val& outputs) {
  return {.outputs = emscripten::vecFromJSArray<std::string>(outputs)};
}

val create_runtime() {
  return guarded([] { return val(Runtime()); });
}

val load(const Runtime& runtime, double size, const val& read, bool reproducible,
         const std::string& backend) {
  return guarded([&] {
    const auto read_bytes = [&](uint64_t offset, std::span<std::byte> into) {
      const val problem = read(static_cast<double>(offset), view_of(into));
      if (!problem.isUndefined()) throw Error(ErrorCode::io, problem.as<std::string>());
    };
    return val(experimental::load_streaming(
        runtime, static_cast<uint64_t>(size), read_bytes,
        {.threads = 1, .reproducible = reproducible, .backend = backend}));
  });
}

val describe(const Session& session) {
  return guarded([&] {
    val result = val::object();
    result.set("inputs", array_of(session.inputs(), describe_tensor));
    result.set("outputs", array_of(session.outputs(), describe_tensor));
    result.set("arithmetic", text(name_of(session.arithmetic())));
    return result;
  });
}

val create_bindings(const Session& session) {
  return guarded([&] { return val(std::make_unique<Bindings>(session.create_bindings())); });
}

val run(const Session& session, Bindings& bindings, const val& outputs) {
  return guarded([&] {
    session.run(bindings, asking_for(outputs));
    return val::undefined();
  });
}

val run_traced(const Session& session, Bindings& bindings, const val& outputs) {
  return guarded([&] {
    return array_of(experimental::run_traced(session, bindings, asking_for(outputs)),
                    describe_step);
  });
}

val allocate_input(Bindings& bindings, const Runtime& runtime, const std::string& name,
                   const std::string& type_name, const val& dims) {
  return guarded([&] {
    const std::optional<ElementType> type = element_type_named(type_name);
    if (!type) throw Error(ErrorCode::unsupported, type_name + " tensors are not supported");
    const std::vector<double> sizes = emscripten::vecFromJSArray<double>(dims);
    Tensor tensor = runtime.create_tensor(*type, std::vector<int64_t>(sizes.begin(), sizes.end()));
    bindings.set(name, tensor);
    return view_of(tensor.bytes());
  });
}

val view_output(const Bindings& bindings, const std::string& name) {
  return guarded([&] {
    Tensor tensor = bindings.get(name);
    val result = val::object();
    result.set("type", text(name_of(tensor.type())));
    result.set("dims",
               array_of(tensor.shape(), [](int64_t size) { return static_cast<double>(size); }));
    result.set("bytes", view_of(tensor.bytes()));
    return result;
  });
}

EMSCRIPTEN_BINDINGS(twinfer) {
  emscripten::function("createRuntime", &create_runtime);
  emscripten::class_<Runtime>("Runtime").function("load", &load);
  emscripten::class_<Session>("Session")
      .function("describe", &describe)
      .function("createBindings", &create_bindings)
      .function("run", &run)
      .function("runTraced", &run_traced);
  emscripten::class_<Bindings>("Bindings")
      .function("allocateInput", &allocate_input)
      .function("viewOutput", &view_output);
}

}  // namespace
}  // namespace twinfer::web
