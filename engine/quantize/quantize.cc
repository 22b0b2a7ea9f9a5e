#include "engine/quantize/quantize.h"

#include <cmath>

#include "engine/quantize/calibrate/hessians.h"
#include "engine/quantize/measure/timing.h"
#include "engine/quantize/model/half_precision.h"
#include "engine/quantize/model/opset_conversion.h"
#include "engine/quantize/rewrite/rewrite.h"
#include "engine/quantize/width_search.h"

namespace twinfer::engine {
namespace {

using quant::SignalToNoise;

class Quantizing {
 public:
  Quantizing(const Calibrator& calibrator, const quant::Profile* profile, const QuantizingJob& job)
      : calibrator_(calibrator),
        model_(calibrator.model()),
        job_(job),
        chooser_(model_, profile, job.recipe, calibrator.sample_count() > 0),
        kernels_(calibrator.runtime(), calibrator.options()),
        store_(model_, kernels_) {}

  QuantizedModel run(const ModelHeader& header) {
    QuantizedModel result;
    const quant::Decisions decisions = calibrator_.sample_count() > 0
                                           ? decide_by_measuring(result.report)
                                           : decide_blindly(result.report);
    Graph graph = quantized_graph(model_, decisions, store_);
    // By now the float model's outputs are freed, which makes room for its packed weights.
    if (job_.reports && calibrator_.sample_count() > 0) {
      const Calibrator::Sample& sample = calibrator_.kept_samples()[0];
      result.report.speed = {quant::time_run(calibrator_, float_graph(model_), sample),
                             quant::time_run(calibrator_, graph, sample)};
    }
    if (model_.was_half) quant::store_in_float16(graph);
    const int opset = quant::unify_opset(graph);
    result.bytes = write_standard_model(graph, opset, header);
    result.report.quantized_bytes = result.bytes.size();
    return result;
  }

 private:
  [[nodiscard]] quant::Stage stage(std::string_view name) const { return {&job_.progress, name}; }

  quant::Decisions decide_blindly(QuantizationReport& report) {
    quant::Decisions decisions = chooser_.decide(chooser_.first_widths());
    list_layers(decisions, estimate_layers(decisions, store_, stage("quantizing layers")), report);
    report.summary = quant::kNothingMeasured;
    return decisions;
  }

  quant::Decisions decide_by_measuring(QuantizationReport& report) {
    const bool has_4_bits = job_.recipe.mode == QuantizationMode::weights_4bit;
    const quant::Examiner examiner(calibrator_, kernels_, has_4_bits, job_.progress);
    quant::Decisions decisions = chooser_.decide(chooser_.first_widths());
    round_against_samples(calibrator_, examiner.fitting_samples(), decisions, kernels_, store_,
                          stage("rounding against the samples"));
    estimate_layers(decisions, store_, stage("quantizing layers"));

    const quant::Standard standard(job_.recipe.mode, job_.min_snr_db);
    quant::WidthSearch search{model_, chooser_, store_, examiner, standard, job_.progress};
    const bool had_quantized_layers = has_quantized_layers(decisions);
    if (job_.min_snr_db) {
      decisions = chooser_.decide(search.meet_budget(job_.allows_poor));
    } else if (job_.recipe.widens) {
      decisions = chooser_.decide(search.meet_standard());
      if (had_quantized_layers && !has_quantized_layers(decisions)) {
        fail(ErrorCode::invalid_argument,
             {"the model keeps its answers on these samples only with every layer in float"});
      }
    }

    standard.judge(
        examiner.measure(quantized_graph(model_, decisions, store_), stage("measuring outputs")),
        examiner.sample_count(), report);
    if (report.verdict == QuantizationReport::Verdict::poor && !job_.allows_poor) {
      fail(ErrorCode::invalid_argument,
           {"the result is poor: ", report.summary, "; let layers widen, or allow a poor result"});
    }
    if (job_.reports) {
      list_layers(decisions, examiner.measure_layers(decisions, store_, stage("measuring layers")),
                  report);
    }
    return decisions;
  }

  static bool has_quantized_layers(const quant::Decisions& decisions) {
    return std::ranges::any_of(decisions.layers, [](const quant::LayerDecision& layer) {
      return layer.form != quant::Form::floating;
    });
  }

  void list_layers(const quant::Decisions& decisions, std::span<const SignalToNoise> errors,
                   QuantizationReport& report) const {
    constexpr std::array kForms{"float",        "static int8",   "dynamic int8",
                                "int8 weights", "4-bit weights", "8-bit weights"};
    for (size_t i = 0; i < errors.size(); ++i) {
      const quant::WeightedLayer& layer = model_.layers[i];
      report.layers.push_back({layer.node->name, std::string(layer.op()),
                               kForms[static_cast<size_t>(decisions.layers[i].form)],
                               errors[i].decibels(), decisions.layers[i].reason});
    }
    std::ranges::stable_sort(report.layers, {}, &QuantizationReport::Layer::snr_db);
  }

  const Calibrator& calibrator_;
  const quant::FloatModel& model_;
  const QuantizingJob& job_;
  quant::Chooser chooser_;
  quant::MatrixKernels kernels_;
  quant::WeightStore store_;
};

}  // namespace

QuantizedModel quantize(Calibrator& calibrator, const ModelHeader& header,
                        const QuantizingJob& job) {
  if (job.min_snr_db && !std::isfinite(*job.min_snr_db))
    fail(ErrorCode::invalid_argument, {"the error budget must be a finite number of decibels"});
  if (job.min_snr_db && calibrator.sample_count() == 0)
    fail(ErrorCode::invalid_argument, {"an error budget needs samples to measure the error on"});
  calibrator.unload();
  std::optional<quant::Profile> own;
  if (!job.profile && calibrator.sample_count() > 0) own = calibrator.profile();
  return Quantizing(calibrator, own ? &*own : job.profile, job).run(header);
}

}  // namespace twinfer::engine
