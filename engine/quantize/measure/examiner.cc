#include "engine/quantize/measure/examiner.h"

#include "engine/quantize/rewrite/rewrite.h"

namespace twinfer::engine::quant {
namespace {

constexpr size_t kMostCases = 32;
constexpr size_t kMostBriefCases = 8;
/// One sample in so many is held out.
constexpr size_t kHeldOut = 4;

uint64_t bytes_of(std::span<const Tensor> tensors) {
  uint64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.bytes().size();
  return bytes;
}

}  // namespace

Examiner::Examiner(const Calibrator& calibrator, MatrixKernels& kernels, bool holds_out,
                   const Progress& progress)
    : calibrator_(calibrator), kernels_(kernels), checkpoints_(calibrator.model()) {
  for (const Calibrator::Sample& sample : calibrator.kept_samples()) fitting_.push_back(&sample);
  const Calibrator::Samples all = fitting_;
  holds_out &= all.size() >= kHeldOut;
  const auto loaded = calibrator.load(checkpoints_.giving_choices(float_graph(calibrator.model())));
  const uint64_t room = calibrator.working_bytes();
  uint64_t taken = 0;
  size_t count = std::min(holds_out ? all.size() / kHeldOut : all.size(), kMostCases);
  const Stage stage{&progress, "running the float model"};
  for (size_t i = 0; i < count && taken < room; ++i) {
    const Calibrator::Sample* sample = all[i * all.size() / count];
    std::vector<Tensor> results = calibrator.run(*loaded, *sample);
    const uint64_t bytes = std::max<uint64_t>(bytes_of(results), 1);
    taken += bytes;
    if (i == 0) {
      count = static_cast<size_t>(std::clamp<uint64_t>(room / bytes, 1, count));
      // Large outputs hold many answers each.
      brief_count_ =
          static_cast<size_t>(std::clamp<uint64_t>(room / 8 / bytes, 1, kMostBriefCases));
    }
    const auto choices = results.begin() + std::ssize(checkpoints_.all());
    cases_.push_back({sample, {results.begin(), choices}, {choices, results.end()}});
    if (holds_out) std::erase(fitting_, sample);
    stage.tell(i, count);
  }
  stage.tell(count, count);
  brief_count_ = std::min(brief_count_, cases_.size());
}

OutputErrors Examiner::measure(Graph graph, const Stage& stage) const {
  return measure(std::move(graph), cases_.size(), stage);
}

OutputErrors Examiner::measure_briefly(Graph graph) const {
  return measure(std::move(graph), brief_count_, {});
}

OutputErrors Examiner::measure(Graph graph, size_t count, const Stage& stage) const {
  const auto loaded = calibrator_.load(checkpoints_.taking_choices(std::move(graph)));
  OutputErrors errors(checkpoints_.all().begin(), checkpoints_.all().end());
  for (size_t i = 0; i < count; ++i) {
    stage.tell(i, count);
    const Case& each = cases_[i * cases_.size() / count];
    const std::vector<Tensor> actual = calibrator_.run(*loaded, *each.sample, each.choices);
    for (size_t j = 0; j < errors.size(); ++j) errors[j].add(each.expected[j], actual[j], kernels_);
  }
  stage.tell(count, count);
  return errors;
}

std::vector<SignalToNoise> Examiner::measure_layers(const Decisions& decisions, WeightStore& store,
                                                    const Stage& stage) const {
  std::map<size_t, SignalToNoise> measured;
  const Probe probe([&](size_t layer, std::span<const TensorView> outputs) {
    measured[layer].add(outputs[0], outputs[1]);
  });
  stage.tell(0, brief_count_);
  const auto loaded =
      calibrator_.load(comparing_graph(calibrator_.model(), decisions, store, probe));
  for (size_t i = 0; i < brief_count_; ++i) {
    calibrator_.run(*loaded, *cases_[i * cases_.size() / brief_count_].sample);
    stage.tell(i + 1, brief_count_);
  }
  std::vector<SignalToNoise> errors = estimate_layers(decisions, store);
  for (const auto& [layer, error] : measured) errors[layer] = error;
  return errors;
}

std::vector<SignalToNoise> estimate_layers(const Decisions& decisions, WeightStore& store,
                                           const Stage& stage) {
  std::vector<SignalToNoise> errors(decisions.layers.size());
  for (size_t i = 0; i < errors.size(); ++i) {
    stage.tell(i, errors.size());
    if (decisions.layers[i].form != Form::floating)
      errors[i] = store.get(i, decisions.layers[i], decisions).estimate;
  }
  stage.tell(errors.size(), errors.size());
  return errors;
}

}  // namespace twinfer::engine::quant
