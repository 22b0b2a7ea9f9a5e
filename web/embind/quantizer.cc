// The quantizer and the inspection API as JavaScript sees them, in a module of their own.
// src/quantizer/wasm_module.ts declares the same functions.
#include <emscripten/bind.h>

#include <memory>
#include <utility>

#include "engine/api/experimental/inspection.h"
#include "web/embind/file_values.h"

namespace twinfer::web {
namespace {

/// One job on one model.
struct QuantizerJob {
  Runtime runtime;
  std::optional<Quantizer> quantizer;
  /// The inputs of the next run, which JavaScript fills.
  Sample sample;
  std::vector<Profile> profiles;
  /// Kept until JavaScript has copied it.
  QuantizedModel quantized;
};

val create_job() {
  return guarded([] { return val(std::make_unique<QuantizerJob>()); });
}

val allocate_input(QuantizerJob& job, const std::string& name, int type, const val& dims) {
  return guarded([&] {
    const std::vector<double> sizes = emscripten::vecFromJSArray<double>(dims);
    Tensor tensor = job.runtime.create_tensor(static_cast<ElementType>(type),
                                              std::vector<int64_t>(sizes.begin(), sizes.end()));
    job.sample.inputs.emplace_back(name, tensor);
    return view_of(tensor.bytes());
  });
}

// Quantizing

val load(QuantizerJob& job, const val& files) {
  return guarded([&] {
    job.quantizer =
        load_with(experimental::quantizer_streaming, job.runtime, files, {.threads = 1});
  });
}

val add_sample(QuantizerJob& job) {
  return guarded([&] { job.quantizer->add_sample(std::exchange(job.sample, {})); });
}

val add_profile(QuantizerJob& job, const std::string& profile) {
  return guarded([&] { job.profiles.push_back(Profile::parse(profile)); });
}

val write_profile(const QuantizerJob& job) {
  return guarded([&] { return object_of({{"text", val(job.quantizer->profile().text())}}); });
}

template <class Number, class Option>
void take(const val& setting, Option& option) {
  if (!setting.isUndefined()) option = static_cast<Option>(setting.as<Number>());
}

QuantizeOptions options_of(const val& settings) {
  QuantizeOptions options;
  take<int>(settings["mode"], options.mode);
  take<int>(settings["schema"], options.schema);
  take<int>(settings["calibration"], options.calibration);
  take<int>(settings["blockSize"], options.block_size);
  take<double>(settings["minSnrDb"], options.min_snr_db);
  take<bool>(settings["widen"], options.widen);
  take<bool>(settings["allowPoor"], options.allow_poor);
  options.float_operators = emscripten::vecFromJSArray<std::string>(settings["floatOperators"]);
  options.float_nodes = emscripten::vecFromJSArray<std::string>(settings["floatNodes"]);
  return options;
}

val describe_layer(const QuantizationReport::Layer& layer) {
  return object_of({{"node", val(layer.node)},
                    {"op", val(layer.op)},
                    {"form", val(layer.form)},
                    {"snrDb", val(layer.snr_db)},
                    {"reason", val(layer.reason)}});
}

val describe_output(const QuantizationReport::Output& output) {
  val described = object_of({{"name", val(output.name)}, {"snrDb", val(output.snr_db)}});
  if (output.top1_agreement) described.set("top1Agreement", *output.top1_agreement);
  if (output.kl_divergence) described.set("klDivergence", *output.kl_divergence);
  return described;
}

val describe_report(const QuantizationReport& report) {
  val described = object_of({{"layers", array_of(report.layers, describe_layer)},
                             {"sourceBytes", number(report.source_bytes)},
                             {"quantizedBytes", number(report.quantized_bytes)},
                             {"verdict", text(name_of(report.verdict))},
                             {"summary", val(report.summary)},
                             {"measuredSamples", number(report.measured_samples)},
                             {"outputs", array_of(report.outputs, describe_output)}});
  if (report.speed) {
    described.set("speed", object_of({{"floatMs", val(report.speed->float_ms)},
                                      {"quantizedMs", val(report.speed->quantized_ms)}}));
  }
  if (report.output_snr_db) described.set("outputSnrDb", *report.output_snr_db);
  return described;
}

val quantize(QuantizerJob& job, const val& settings, const val& on_progress) {
  return guarded([&] {
    QuantizeOptions options = options_of(settings);
    options.profiles = job.profiles;
    options.progress = [&](std::string_view stage, size_t done, size_t total) {
      ask(on_progress, text(stage), number(done), number(total));
    };
    job.quantized = job.quantizer->quantize(options);
    const val report = describe_report(job.quantized.report);
    return object_of({{"report", report}, {"bytes", view_of(job.quantized.bytes)}});
  });
}

// Inspecting

val outline(const QuantizerJob& job, const val& files) {
  return guarded([&] {
    const experimental::GraphOutline graph =
        experimental::outline_bytes(job.runtime, contents_of(source_of(files["model"])));
    const val operators = array_of(graph.operators, [](const auto& count) {
      return object_of({{"op", val(count.op)}, {"nodes", number(count.nodes)}});
    });
    return object_of({{"operators", operators}, {"parameters", number(graph.constant_elements)}});
  });
}

val describe_step(const experimental::InspectedStep& step) {
  return object_of({{"node", val(step.node)}, {"op", val(step.op)}, {"shape", val(step.shape)}});
}

val describe_block(const experimental::MemoryBlock& block) {
  return object_of({{"offset", number(block.offset)},
                    {"bytes", number(block.bytes)},
                    {"firstStep", number(block.first_step)},
                    {"lastStep", number(block.last_step)}});
}

val plan_memory(const QuantizerJob& job, const val& files) {
  return guarded([&] {
    const Session session =
        load_with(experimental::load_streaming, job.runtime, files, {.threads = 1});
    Bindings bindings = session.create_bindings();
    for (const auto& [name, tensor] : job.sample.inputs) bindings.set(name, tensor);
    const experimental::RunInspection run = experimental::inspect_run(session, bindings);
    return object_of({{"steps", array_of(run.steps, describe_step)},
                      {"blocks", array_of(run.blocks, describe_block)}});
  });
}

EMSCRIPTEN_BINDINGS(twinfer_quantizer) {
  emscripten::function("createJob", &create_job);
  emscripten::class_<QuantizerJob>("QuantizerJob")
      .function("allocateInput", &allocate_input)
      .function("load", &load)
      .function("addSample", &add_sample)
      .function("addProfile", &add_profile)
      .function("profile", &write_profile)
      .function("quantize", &quantize)
      .function("outline", &outline)
      .function("planMemory", &plan_memory);
}

}  // namespace
}  // namespace twinfer::web
