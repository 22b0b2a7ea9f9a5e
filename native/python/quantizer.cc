// The quantizer as Python sees it. twinfer/_native.pyi declares the same functions.
#include "native/python/binding.h"

namespace twinfer::python {
namespace {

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
  const QuantizationReport& report = model.report;
  nb::list outputs;
  for (const auto& [name, snr_db, top1_agreement, kl_divergence] : report.outputs)
    outputs.append(nb::make_tuple(text(name), snr_db, top1_agreement, kl_divergence));
  const nb::object speed =
      report.speed ? nb::object(nb::make_tuple(report.speed->float_ms, report.speed->quantized_ms))
                   : nb::object(nb::none());
  return nb::make_tuple(nb::bytes(model.bytes.data(), model.bytes.size()), layers,
                        report.source_bytes, report.output_snr_db, name_of(report.verdict),
                        text(report.summary), report.measured_samples, outputs, speed);
}

}  // namespace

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
      .def_rw("widen", &QuantizeOptions::widen)
      .def_rw("allow_poor", &QuantizeOptions::allow_poor)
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

}  // namespace twinfer::python
