#include "engine/quantize/calibrate/hessians.h"

#include <set>
#include <utility>

#include "engine/quantize/rewrite/rewrite.h"

namespace twinfer::engine::quant {
namespace {

/// Its Hessian takes 1 GiB.
constexpr size_t kDeepestCompensated = 16384;
/// Each product reads and writes the whole Hessian, so it waits for this many rows.
constexpr size_t kRowsAtOnce = 256;

/// One Hessian, and the products that it serves: those that read one value, as queries, keys and
/// values do, or that share weights with those.
class Gatherer {
 public:
  Gatherer(size_t depth, MatrixKernels& kernels) : depth_(depth), kernels_(&kernels) {}

  [[nodiscard]] uint64_t bytes() const {
    return uint64_t{depth_ + kRowsAtOnce} * depth_ * sizeof(float);
  }

  void add(const TensorView& input) {
    if (input.shape.empty() || static_cast<size_t>(input.shape.back()) != depth_) return;
    if (!waiting_) waiting_ = float_matrix(kernels_->allocator(), kRowsAtOnce, depth_);
    for (size_t first = 0, size = input.size(); first < size; first += depth_) {
      std::copy_n(input.as<float>() + first, depth_, waiting_.as<float>() + waiting_rows_ * depth_);
      if (++waiting_rows_ == kRowsAtOnce) flush();
    }
  }

  /// It has no sums if no sample reached the layers.
  Hessian take() {
    if (waiting_rows_ > 0) flush();
    waiting_ = {};
    return std::exchange(hessian_, {});
  }

  std::set<size_t> owners;
  std::map<const Value*, size_t> readers;  // One layer for each input.

 private:
  void flush() {
    const auto depth = static_cast<int64_t>(depth_);
    if (!hessian_.sums)
      hessian_.sums = zeros(kernels_->allocator(), ElementType::float32, Shape{depth, depth});
    hessian_.sums = kernels_->add_gram(hessian_.sums, rows_of(waiting_, 0, waiting_rows_));
    hessian_.rows += std::exchange(waiting_rows_, 0);
  }

  size_t depth_;
  MatrixKernels* kernels_;
  Hessian hessian_;
  Tensor waiting_;
  size_t waiting_rows_ = 0;
};

std::vector<Gatherer> gatherers_for(const FloatModel& model, const Decisions& decisions,
                                    MatrixKernels& kernels) {
  std::vector<Gatherer> gatherers;
  std::map<const Value*, size_t> places;
  for (size_t i = 0; i < model.layers.size(); ++i) {
    const WeightedLayer& layer = model.layers[i];
    const size_t owner = model.owners[i];
    if (layer.kind != WeightedLayer::Kind::product || layer.depth > kDeepestCompensated ||
        decisions.layers[i].form != Form::weights_4bit ||
        decisions.layers[owner].form != Form::weights_4bit)
      continue;
    const auto [place, is_new] = places.try_emplace(model.layers[owner].input(), gatherers.size());
    if (is_new) gatherers.emplace_back(layer.depth, kernels);
    gatherers[place->second].owners.insert(owner);
    gatherers[place->second].readers.try_emplace(layer.input(), i);
  }
  return gatherers;
}

void gather(const Calibrator& calibrator, const Calibrator::Samples& samples,
            std::span<Gatherer> gatherers, FunctionRef<void()> after_sample) {
  std::vector<bool> is_watched(calibrator.model().layers.size());
  std::map<size_t, Gatherer*> by_layer;
  for (Gatherer& gatherer : gatherers) {
    for (const auto& [input, layer] : gatherer.readers) {
      is_watched[layer] = true;
      by_layer[layer] = &gatherer;
    }
  }
  const Probe probe(
      [&](size_t layer, std::span<const TensorView> inputs) { by_layer[layer]->add(inputs[0]); });
  const auto loaded = calibrator.load(watching_graph(calibrator.model(), is_watched, probe));
  for (const Calibrator::Sample* sample : samples) {
    calibrator.run(*loaded, *sample);
    after_sample();
  }
}

}  // namespace

void round_against_samples(const Calibrator& calibrator, const Calibrator::Samples& samples,
                           const Decisions& decisions, MatrixKernels& kernels, WeightStore& store,
                           const Stage& stage) {
  std::vector<Gatherer> gatherers = gatherers_for(calibrator.model(), decisions, kernels);
  for (size_t done = 0; done < gatherers.size();) {
    size_t end = done + 1;
    for (uint64_t bytes = gatherers[done].bytes(); end < gatherers.size(); ++end) {
      bytes += gatherers[end].bytes();
      if (bytes > calibrator.working_bytes() / 2) break;
    }
    gather(calibrator, samples, std::span(gatherers).subspan(done, end - done),
           [&] { stage.tell(done, gatherers.size()); });
    while (done < end) {
      const Hessian hessian = gatherers[done].take();
      if (const auto feedback = hessian.sums ? ErrorFeedback::of(hessian, kernels) : std::nullopt) {
        for (const size_t owner : gatherers[done].owners)
          store.compensate(owner, decisions, *feedback);
      }
      stage.tell(++done, gatherers.size());
    }
  }
}

}  // namespace twinfer::engine::quant
