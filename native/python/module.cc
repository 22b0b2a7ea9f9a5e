// The C++ API as Python sees it. twinfer/_native.pyi declares the same functions.
#include <algorithm>

#include "engine/api/experimental/held_tensor.h"
#include "engine/api/experimental/streaming.h"
#include "native/python/binding.h"

namespace twinfer::python {
namespace {

using experimental::HeldTensor;

/// A run takes the GIL this often, to see whether it should stop.
constexpr double kSliceMilliseconds = 50;

void translate(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  const nb::object raised = nb::module_::import_("twinfer.errors")
                                .attr("error_for")(name_of(error.code()), text(error.what()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

// Tensors

/// The caller keeps the bytes alive. A run never writes to its inputs.
Tensor borrow(std::string_view type, const std::vector<int64_t>& shape, const Bytes& bytes) {
  const std::optional<ElementType> known = element_type_named(type);
  if (!known) throw Error(ErrorCode::invalid_input, "no tensor has type " + std::string(type));
  auto* const data = const_cast<std::byte*>(span_of(bytes).data());  // NOLINT(*-const-cast)
  return runtime().borrow_tensor(*known, shape, {data, bytes.nbytes()});
}

Tensor of_strings(const std::vector<int64_t>& shape, const std::vector<nb::bytes>& strings) {
  std::vector<std::string_view> views;
  views.reserve(strings.size());
  for (const nb::bytes& each : strings) views.emplace_back(each.c_str(), each.size());
  return runtime().create_strings(shape, views);
}

/// Its type, its shape, and an array that owns its bytes or else a list of its strings.
nb::tuple parts_of(const Tensor& tensor) {
  const std::vector shape(tensor.shape().begin(), tensor.shape().end());
  if (tensor.type() == ElementType::string) {
    nb::list strings;
    for (const std::string_view each : tensor.strings()) strings.append(text(each));
    return nb::make_tuple(name_of(tensor.type()), shape, strings);
  }
  return nb::make_tuple(name_of(tensor.type()), shape, bytes_owning(tensor));
}

// Sessions

nb::list placeholders(const Session& session, Placeholder::Role role) {
  nb::list found;
  for (const Placeholder& placeholder : session.placeholders()) {
    if (placeholder.role() == role) found.append(describe(placeholder.description()));
  }
  return found;
}

/// The inputs, or the outputs, that are not plain tensors.
nb::list containers(const Session& session, bool of_outputs) {
  nb::list found;
  for (const TensorDescription& each : of_outputs ? session.outputs() : session.inputs()) {
    if (each.kind == ValueKind::tensor && !each.is_optional) continue;
    found.append(nb::make_tuple(text(each.name), each.kind, each.is_optional,
                                name_of(each.key_type), name_of(each.type)));
  }
  return found;
}

nb::tuple metadata(const Session& session) {
  const ModelMetadata& model = session.metadata();
  nb::dict properties;
  for (const auto& [key, value] : model.properties) properties[text(key)] = text(value);
  return nb::make_tuple(text(model.producer_name), text(model.producer_version), text(model.domain),
                        text(model.graph_name), text(model.description), model.version, properties);
}

nb::list assignments(const Session& session) {
  nb::list nodes;
  for (const NodeAssignment& node : session.assignments()) {
    nodes.append(nb::make_tuple(text(node.node), text(node.op), node.backend, node.is_slow()));
  }
  return nodes;
}

/// Bindings, which tell an output from an input of the same name.
struct SessionBindings {
  explicit SessionBindings(const Session& of) : session(of), bindings(of.create_bindings()) {}

  [[nodiscard]] Placeholder preferring_output(const nb::bytes& name) const {
    Placeholder first = session.placeholder(string_of(name));
    if (first.role() == Placeholder::Role::output) return first;
    const std::vector<Placeholder> all = session.placeholders();
    return *std::ranges::find(all.rbegin(), all.rend(), first.name(), &Placeholder::name);
  }

  [[nodiscard]] Placeholder input_named(const nb::bytes& name) const {
    Placeholder input = session.placeholder(string_of(name));
    if (input.role() == Placeholder::Role::output)
      throw Error(ErrorCode::invalid_input, '"' + input.name() + "\" is an output, not an input");
    return input;
  }

  /// A sequence's tensors, a map's keys and values, or an optional's tensor. None if it is empty.
  [[nodiscard]] nb::object get_parts(const nb::bytes& name) const {
    const Placeholder key = preferring_output(name);
    const TensorDescription description = key.description();
    if (description.is_optional && !bindings.contains(key)) return nb::none();
    nb::list parts;
    if (description.kind == ValueKind::tensor) {
      parts.append(parts_of(bindings.get(key)));
    } else if (description.kind == ValueKind::sequence) {
      for (const Tensor& each : bindings.get_sequence(key)) parts.append(parts_of(each));
    } else {
      const auto [keys, values] = bindings.get_map(key);
      parts.append(parts_of(keys));
      parts.append(parts_of(values));
    }
    return parts;
  }

  void run(const std::vector<nb::bytes>& outputs, const nb::callable& between_slices) {
    RunOptions options;
    for (const nb::bytes& name : outputs) options.outputs.push_back(string_of(name));
    run_interruptibly(session, bindings, options, between_slices);
  }

  Session session;
  Bindings bindings;
};

Session load_session(const nb::object& model, const SessionOptions& options) {
  return load(
      model, [&](const std::string& path) { return runtime().load_file(path, options); },
      [&](std::span<const std::byte> bytes) { return runtime().load_bytes(bytes, options); });
}

void define_sessions(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::new_(&borrow), nb::keep_alive<0, 4>())
      .def_static("of_strings", &of_strings)
      .def("fingerprint", &fingerprint, WithoutGil());

  nb::enum_<ValueKind>(module, "ValueKind")
      .value("tensor", ValueKind::tensor)
      .value("sequence", ValueKind::sequence)
      .value("map", ValueKind::map)
      .value("sequence_of_maps", ValueKind::sequence_of_maps);
  nb::class_<SessionOptions>(module, "SessionOptions")
      .def(nb::init<>())
      .def_rw("threads", &SessionOptions::threads)
      .def_rw("reproducible", &SessionOptions::reproducible)
      .def_rw("half", &SessionOptions::half)
      .def_rw("seed", &SessionOptions::seed, nb::arg().none())
      .def_rw("winograd", &SessionOptions::winograd)
      .def_rw("memory_limit", &SessionOptions::memory_limit)
      .def_rw("time_limit_ms", &SessionOptions::time_limit_ms);
  using enum Placeholder::Role;
  nb::class_<Session>(module, "Session")
      .def(nb::new_(&load_session))
      .def("inputs", [](const Session& self) { return placeholders(self, input); })
      .def("initializers", [](const Session& self) { return placeholders(self, initializer); })
      .def("outputs", [](const Session& self) { return placeholders(self, output); })
      .def("containers", &containers)
      .def("metadata", &metadata)
      .def("assignments", &assignments)
      .def("arithmetic", [](const Session& self) { return name_of(self.arithmetic()); })
      .def("threads", &Session::threads)
      .def("has_caches", &experimental::has_caches);
  nb::class_<HeldTensor>(module, "HeldTensor")
      .def("is_cache", &HeldTensor::is_cache)
      .def("shape",
           [](const HeldTensor& self) {
             return std::vector(self.shape().begin(), self.shape().end());
           })
      .def("follows", &HeldTensor::follows)
      .def("growth", [](const HeldTensor& self, bool from_earlier) {
        const auto [first, count, added] = self.growth(runtime(), from_earlier);
        return nb::make_tuple(first, count, parts_of(added));
      });
  nb::class_<SessionBindings>(module, "Bindings")
      .def(nb::init<const Session&>())
      .def("set", [](SessionBindings& self, const nb::bytes& name,
                     const Tensor& tensor) { self.bindings.set(self.input_named(name), tensor); })
      .def("set_sequence",
           [](SessionBindings& self, const nb::bytes& name, const std::vector<Tensor>& tensors) {
             self.bindings.set_sequence(self.input_named(name), tensors);
           })
      .def("set_map",
           [](SessionBindings& self, const nb::bytes& name, const Tensor& keys,
              const Tensor& values) {
             self.bindings.set_map(self.input_named(name), {keys, values});
           })
      .def("erase", [](SessionBindings& self,
                       const nb::bytes& name) { self.bindings.erase(self.input_named(name)); })
      .def("get_parts", &SessionBindings::get_parts)
      .def("set_held",
           [](SessionBindings& self, const nb::bytes& name, const HeldTensor& tensor) {
             tensor.bind(self.bindings, self.input_named(name));
           })
      .def("hold",
           [](const SessionBindings& self, const nb::bytes& name) {
             return HeldTensor(self.bindings, self.preferring_output(name));
           })
      .def("run", &SessionBindings::run)
      .def("get",
           [](const SessionBindings& self, const nb::bytes& name) {
             return parts_of(self.bindings.get(self.preferring_output(name)));
           })
      .def("feed_back", [](SessionBindings& self, const nb::bytes& from, const nb::bytes& to) {
        self.bindings.feed_back(self.preferring_output(from), string_of(to));
      });
}

}  // namespace

nb::ndarray<nb::numpy, uint8_t> bytes_owning(const Tensor& tensor) {
  auto* const held = new Tensor(tensor);
  const nb::capsule owner(held, [](void* freed) noexcept { delete static_cast<Tensor*>(freed); });
  return {held->bytes().data(), {held->bytes().size()}, owner};
}

void run_interruptibly(const Session& session, Bindings& bindings, const RunOptions& options,
                       const nb::callable& between_slices) {
  const nb::gil_scoped_release release;
  for (experimental::PausableRun running(session, bindings, options);
       !running.work(kSliceMilliseconds);) {
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    between_slices();
  }
}

nb::tuple describe(const TensorDescription& tensor) {
  nb::list shape;
  for (const auto& [size, name] : tensor.shape.value_or(std::vector<Dimension>())) {
    shape.append(size ? nb::cast(*size) : name.empty() ? nb::none() : text(name));
  }
  return nb::make_tuple(text(tensor.name), name_of(tensor.type), shape);
}

}  // namespace twinfer::python

NB_MODULE(_native, module) {  // NOLINT: the macro's own code is not ours to mend.
  // A session that a module's global holds is still alive when the interpreter exits.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(twinfer::python::translate);
  twinfer::python::define_sessions(module);
  twinfer::python::define_plain_runner(module);
  twinfer::python::define_quantizer(module);
}
