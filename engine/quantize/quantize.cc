#include "engine/quantize/quantize.h"

#include <cmath>

#include "engine/quantize/choose/chooser.h"
#include "engine/quantize/choose/error_budget.h"
#include "engine/quantize/model/opset_conversion.h"
#include "engine/quantize/rewrite/rewrite.h"

namespace twinfer::engine {
namespace {

using quant::SignalToNoise;
using Samples = std::vector<const Calibrator::Sample*>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Enough to tell layers apart, which takes a run or more for each.
constexpr size_t kSamplesForLayers = 8;

class Quantizing {
 public:
  Quantizing(const Calibrator& calibrator, const quant::Profile* profile, const QuantizingJob& job)
      : calibrator_(calibrator),
        model_(calibrator.model()),
        job_(job),
        chooser_(model_, profile, job.recipe) {
    const std::span kept = calibrator.kept_samples();
    for (const Calibrator::Sample& sample : kept) all_.push_back(&sample);
    const size_t few = std::min(kept.size(), kSamplesForLayers);
    for (size_t i = 0; i < few; ++i) few_.push_back(&kept[i * kept.size() / few]);
  }

  QuantizedModel run(const ModelHeader& header) {
    const quant::Decisions decisions = chooser_.decide(
        job_.min_snr_db ? spare_for_budget(*job_.min_snr_db) : std::vector<size_t>());
    std::vector<SignalToNoise> errors(model_.layers.size());
    tell("quantizing layers", 0, errors.size());
    Graph graph =
        quantized_graph(model_, decisions, [&](size_t layer, const SignalToNoise& estimate) {
          errors[layer] = estimate;
          if (layer + 1 < errors.size()) tell("quantizing layers", layer + 1, errors.size());
        });
    tell("quantizing layers", errors.size(), errors.size());

    QuantizedModel result;
    if (job_.measures && !all_.empty()) {
      measure_layers(decisions, errors);
      result.report.output_snr_db = output_snr(graph.clone(), all_, "measuring outputs");
    }
    const int opset = quant::unify_opset(graph);
    result.bytes = write_standard_model(graph, opset, header);
    result.report.quantized_bytes = result.bytes.size();
    result.report.layers = list_layers(decisions, errors);
    return result;
  }

 private:
  void tell(std::string_view stage, size_t done, size_t total) const {
    if (job_.progress && !stage.empty()) job_.progress(stage, done, total);
  }

  /// Of the worst floating-point output, or of the worst of all if there is none.
  [[nodiscard]] double output_snr(Graph graph, const Samples& samples,
                                  std::string_view stage = {}) const {
    const auto loaded = calibrator_.load(std::move(graph));
    const std::vector<Placeholder>& outputs = model_.graph.signature.outputs;
    std::vector<SignalToNoise> errors(outputs.size());
    for (size_t i = 0; i < samples.size(); ++i) {
      tell(stage, i, samples.size());
      const std::vector<Tensor> actual = calibrator_.run(*loaded, *samples[i]);
      for (size_t j = 0; j < errors.size(); ++j)
        errors[j].add(samples[i]->outputs[j].view(), actual[j].view());
    }
    tell(stage, samples.size(), samples.size());
    const bool has_floats = std::ranges::any_of(outputs, is_floating, &Placeholder::type);
    double worst = kInfinity;
    for (size_t j = 0; j < errors.size(); ++j) {
      if (!has_floats || is_floating(outputs[j].type))
        worst = std::min(worst, errors[j].decibels());
    }
    return worst;
  }

  double output_snr_sparing(std::span<const size_t> layers, const Samples& samples) {
    return output_snr(
        quantized_graph(model_, chooser_.decide(layers), [](size_t, const SignalToNoise&) {}),
        samples);
  }

  /// Replaces the estimates of the layers that it can measure.
  void measure_layers(const quant::Decisions& decisions, std::vector<SignalToNoise>& errors) const {
    std::map<size_t, SignalToNoise> measured;
    const quant::Probe probe([&](size_t layer, std::span<const TensorView> outputs) {
      measured[layer].add(outputs[0], outputs[1]);
    });
    tell("measuring layers", 0, few_.size());
    const auto loaded = calibrator_.load(comparing_graph(model_, decisions, probe));
    for (size_t i = 0; i < few_.size(); ++i) {
      calibrator_.run(*loaded, *few_[i]);
      tell("measuring layers", i + 1, few_.size());
    }
    for (const auto& [layer, error] : measured) errors[layer] = error;
  }

  /// Most harmful first, by the outputs' error when each alone is quantized.
  std::vector<size_t> rank_layers(const std::vector<size_t>& layers) {
    std::vector<std::pair<double, size_t>> scores;
    for (const size_t layer : layers) {
      tell("ranking layers", scores.size(), layers.size());
      std::vector<size_t> others = layers;
      std::erase(others, layer);
      scores.emplace_back(output_snr_sparing(others, few_), layer);
    }
    tell("ranking layers", layers.size(), layers.size());
    std::ranges::sort(scores);
    std::vector<size_t> ranked;
    ranked.reserve(scores.size());
    for (const auto& [snr, layer] : scores) ranked.push_back(layer);
    return ranked;
  }

  std::vector<size_t> spare_for_budget(double budget) {
    if (!std::isfinite(budget))
      fail(ErrorCode::invalid_argument, {"the error budget must be a finite number of decibels"});
    if (all_.empty())
      fail(ErrorCode::invalid_argument, {"an error budget needs samples to measure the error on"});
    if (output_snr_sparing({}, all_) >= budget) return {};
    const std::vector<size_t> candidates = chooser_.candidates();
    if (const double best = output_snr_sparing(candidates, all_); best < budget) {
      fail(ErrorCode::invalid_argument,
           {"the error budget cannot be met: with every layer in float, rounding still leaves ",
            static_cast<int>(std::max(best, 0.0)), " dB"});
    }
    const std::vector<size_t> ranked = rank_layers(candidates);
    // How many trials it takes is known only at the end.
    size_t trials = 0;
    std::vector<size_t> spared =
        quant::fewest_to_spare(ranked, [&](std::span<const size_t> layers) {
          tell("meeting the budget", std::min(trials++, ranked.size() - 1), ranked.size());
          return output_snr_sparing(layers, all_) >= budget;
        });
    tell("meeting the budget", ranked.size(), ranked.size());
    return spared;
  }

  [[nodiscard]] std::vector<QuantizationReport::Layer> list_layers(
      const quant::Decisions& decisions, std::span<const SignalToNoise> errors) const {
    constexpr std::array kForms{"float", "static int8", "dynamic int8", "int8 weights",
                                "4-bit weights"};
    std::vector<QuantizationReport::Layer> layers;
    for (size_t i = 0; i < errors.size(); ++i) {
      const Node& node = *model_.layers[i].node;
      layers.push_back({node.name, std::string(node.op->name),
                        kForms[static_cast<size_t>(decisions.layers[i].form)], errors[i].decibels(),
                        decisions.layers[i].reason});
    }
    std::ranges::stable_sort(layers, {}, &QuantizationReport::Layer::snr_db);
    return layers;
  }

  const Calibrator& calibrator_;
  const quant::FloatModel& model_;
  const QuantizingJob& job_;
  quant::Chooser chooser_;
  Samples all_;
  Samples few_;
};

}  // namespace

QuantizedModel quantize(const Calibrator& calibrator, const ModelHeader& header,
                        const QuantizingJob& job) {
  std::optional<quant::Profile> own;
  if (!job.profile && calibrator.sample_count() > 0) own = calibrator.profile();
  return Quantizing(calibrator, own ? &*own : job.profile, job).run(header);
}

}  // namespace twinfer::engine
