#pragma once

#include "engine/quantize/calibrate/calibrator.h"
#include "engine/quantize/measure/verdict.h"
#include "engine/quantize/progress.h"
#include "engine/quantize/rewrite/weight_store.h"

namespace twinfer::engine::quant {

/// Holds the float model's results on some of the samples, and measures other forms of it on them.
class Examiner {
 public:
  /// There must be samples. If weights will be fitted to them, it leaves most for that. The
  /// calibrator and the kernels must outlive it.
  Examiner(const Calibrator& calibrator, MatrixKernels& kernels, bool holds_out,
           const Progress& progress);

  [[nodiscard]] size_t sample_count() const { return cases_.size(); }
  /// Those that it does not measure on, or all if there are too few to spare any.
  [[nodiscard]] const Calibrator::Samples& fitting_samples() const { return fitting_; }

  /// Takes what `quantized_graph` gave.
  [[nodiscard]] OutputErrors measure(Graph graph, const Stage& stage = {}) const;
  /// On just enough samples to tell layers apart.
  [[nodiscard]] OutputErrors measure_briefly(Graph graph) const;
  /// Of each layer's own output, if it alone were quantized. It is an estimate for a layer that
  /// cannot be measured.
  [[nodiscard]] std::vector<SignalToNoise> measure_layers(const Decisions& decisions,
                                                          WeightStore& store,
                                                          const Stage& stage) const;

 private:
  struct Case {
    const Calibrator::Sample* sample;
    std::vector<Tensor> expected;
    std::vector<Tensor> choices;
  };

  [[nodiscard]] OutputErrors measure(Graph graph, size_t count, const Stage& stage) const;

  const Calibrator& calibrator_;
  MatrixKernels& kernels_;
  Checkpoints checkpoints_;
  std::vector<Case> cases_;
  size_t brief_count_ = 0;
  Calibrator::Samples fitting_;
};

/// Of each layer, from its weights and the profile.
std::vector<SignalToNoise> estimate_layers(const Decisions& decisions, WeightStore& store,
                                           const Stage& stage = {});

}  // namespace twinfer::engine::quant
