// The C++ API as Python sees it. twinfer/_native.pyi declares the same functions.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "engine/api/experimental/held_tensor.h"
#include "engine/api/experimental/streaming.h"
#include "engine/api/twinfer.h"

namespace twinfer::python {
namespace {

namespace nb = nanobind;
using experimental::HeldTensor;

/// An array of any type and shape, for its bytes.
using Bytes = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A run takes the GIL this often, to see whether it should stop.
constexpr double kSliceMilliseconds = 50;

const Runtime& runtime() {
  // It is never destroyed: at exit, a daemon thread may still be running a model.
  static const auto* const kRuntime = new Runtime();
  return *kRuntime;
}

/// A file's names need not be valid UTF-8. These come back as the same bytes.
nb::object text(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::span<const std::byte> span_of(const Bytes& bytes) {
  return {reinterpret_cast<const std::byte*>(bytes.data()), bytes.nbytes()};
}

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

/// Its type, its shape, and an array that owns its bytes.
nb::tuple parts_of(const Tensor& tensor) {
  auto* const held = new Tensor(tensor);
  const nb::capsule owner(held, [](void* freed) noexcept { delete static_cast<Tensor*>(freed); });
  const nb::ndarray<nb::numpy, uint8_t> bytes(held->bytes().data(), {held->bytes().size()}, owner);
  return nb::make_tuple(name_of(tensor.type()),
                        std::vector(tensor.shape().begin(), tensor.shape().end()), bytes);
}

// Sessions

nb::tuple describe(const TensorDescription& tensor) {
  nb::list shape;
  for (const auto& [size, name] : tensor.shape.value_or(std::vector<Dimension>())) {
    shape.append(size ? nb::cast(*size) : name.empty() ? nb::none() : text(name));
  }
  return nb::make_tuple(text(tensor.name), name_of(tensor.type), shape);
}

nb::list placeholders(const Session& session, Placeholder::Role role) {
  nb::list found;
  for (const Placeholder& placeholder : session.placeholders()) {
    if (placeholder.role() == role) found.append(describe(placeholder.description()));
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

  /// What `between_slices` raises stops the run, and so does a signal's handler.
  void run(const std::vector<nb::bytes>& outputs, const nb::callable& between_slices) {
    RunOptions options;
    for (const nb::bytes& name : outputs) options.outputs.push_back(string_of(name));
    const nb::gil_scoped_release release;
    for (experimental::PausableRun running(session, bindings, options);
         !running.work(kSliceMilliseconds);) {
      const nb::gil_scoped_acquire acquire;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      between_slices();
    }
  }

  Session session;
  Bindings bindings;
};

/// `model` is a path as bytes, or an array of a file's bytes.
template <class FromFile, class FromBytes>
auto load(const nb::object& model, const FromFile& from_file, const FromBytes& from_bytes) {
  if (nb::isinstance<nb::bytes>(model)) {
    const std::string path = string_of(nb::borrow<nb::bytes>(model));
    const nb::gil_scoped_release release;
    return from_file(path);
  }
  const auto bytes = nb::cast<Bytes>(model);
  const nb::gil_scoped_release release;
  return from_bytes(span_of(bytes));
}

Session load_session(const nb::object& model, const SessionOptions& options) {
  return load(
      model, [&](const std::string& path) { return runtime().load_file(path, options); },
      [&](std::span<const std::byte> bytes) { return runtime().load_bytes(bytes, options); });
}

// Quantizing

Quantizer load_quantizer(const nb::object& model) {
  return load(
      model, [&](const std::string& path) { return Quantizer::from_file(runtime(), path); },
      [&](std::span<const std::byte> bytes) { return Quantizer::from_bytes(runtime(), bytes); });
}

nb::tuple quantize(const Quantizer& quantizer, QuantizeOptions options,
                   const std::optional<std::string>& profile) {
  if (profile) options.profiles.push_back(Profile::parse(*profile));
  // The engine would report a Python exception as a failure of its own.
  std::optional<nb::python_error> interruption;
  options.progress = [&](std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) {
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() == 0) return;
    interruption.emplace();
    throw Error(ErrorCode::cancelled, "it was interrupted");
  };
  QuantizedModel model;
  try {
    const nb::gil_scoped_release release;
    model = quantizer.quantize(options);
  } catch (const Error&) {
    if (interruption) throw nb::python_error(std::move(*interruption));
    throw;
  }
  nb::list layers;
  for (const auto& [node, op, form, snr_db, reason] : model.report.layers)
    layers.append(nb::make_tuple(text(node), text(op), form, snr_db, text(reason)));
  return nb::make_tuple(nb::bytes(model.bytes.data(), model.bytes.size()), layers,
                        model.report.source_bytes, model.report.output_snr_db);
}

void define_sessions(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::new_(&borrow), nb::keep_alive<0, 4>())
      .def("fingerprint", &fingerprint, WithoutGil());
  nb::class_<SessionOptions>(module, "SessionOptions")
      .def(nb::init<>())
      .def_rw("threads", &SessionOptions::threads)
      .def_rw("reproducible", &SessionOptions::reproducible)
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

void define_quantizer(nb::module_& module) {
  nb::enum_<QuantizationMode>(module, "Mode")
      .value("automatic", QuantizationMode::automatic)
      .value("static_int8", QuantizationMode::static_int8)
      .value("dynamic_int8", QuantizationMode::dynamic_int8)
      .value("weights_4bit", QuantizationMode::weights_4bit);
  nb::enum_<QuantizationSchema>(module, "Schema")
      .value("asymmetric", QuantizationSchema::asymmetric)
      .value("symmetric", QuantizationSchema::symmetric)
      .value("symmetric_with_uint8", QuantizationSchema::symmetric_with_uint8)
      .value("power_of_two", QuantizationSchema::power_of_two);
  nb::enum_<CalibrationMethod>(module, "Calibration")
      .value("least_squared_error", CalibrationMethod::least_squared_error)
      .value("min_max", CalibrationMethod::min_max)
      .value("kl_divergence", CalibrationMethod::kl_divergence);
  nb::class_<QuantizeOptions>(module, "QuantizeOptions")
      .def(nb::init<>())
      .def_rw("mode", &QuantizeOptions::mode)
      .def_rw("schema", &QuantizeOptions::schema)
      .def_rw("calibration", &QuantizeOptions::calibration)
      .def_rw("block_size", &QuantizeOptions::block_size)
      .def_rw("float_operators", &QuantizeOptions::float_operators)
      .def_rw("float_nodes", &QuantizeOptions::float_nodes)
      .def_rw("min_snr_db", &QuantizeOptions::min_snr_db, nb::arg().none());
  nb::class_<Quantizer>(module, "Quantizer")
      .def(nb::new_(&load_quantizer))
      .def("inputs",
           [](const Quantizer& self) {
             nb::list inputs;
             for (const TensorDescription& each : self.inputs()) inputs.append(describe(each));
             return inputs;
           })
      .def(
          "add_sample",
          [](Quantizer& self, const decltype(Sample::inputs)& inputs) {
            self.add_sample({{}, inputs});
          },
          WithoutGil())
      .def("profile", [](const Quantizer& self) { return self.profile().text(); })
      .def("quantize", &quantize, nb::arg(), nb::arg().none());
}

}  // namespace
}  // namespace twinfer::python

NB_MODULE(_native, module) {  // NOLINT: the macro's own code is not ours to mend.
  // A session that a module's global holds is still alive when the interpreter exits.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(twinfer::python::translate);
  twinfer::python::define_sessions(module);
  twinfer::python::define_quantizer(module);
}
