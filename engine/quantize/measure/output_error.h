#pragma once

#include "engine/quantize/compute/matrix_kernels.h"
#include "engine/quantize/measure/checkpoints.h"
#include "engine/quantize/measure/signal_to_noise.h"
#include "engine/quantize/report.h"

namespace twinfer::engine::quant {

/// The most error that an output may have.
struct Tolerance {
  double snr_db;
  double kl_divergence;
  double wrong_labels;  // As a share of an output of integers.
};

/// How one checkpoint differs from the float model's, over some samples.
class OutputError {
 public:
  /// The checkpoint must outlive it.
  explicit OutputError(const Checkpoint& point)
      : point_(&point), parts_(std::max<size_t>(point.parts.size(), 1)) {}

  void add(const Tensor& expected, const Tensor& actual, MatrixKernels& kernels);

  [[nodiscard]] bool is_cache() const { return point_->is_cache; }
  [[nodiscard]] bool has_labels() const { return has_labels_; }
  /// Of its worst part.
  [[nodiscard]] double snr_db() const;
  /// In proportion to the error's power, and 1 at the tolerance.
  [[nodiscard]] double loss(const Tolerance& tolerance) const;
  [[nodiscard]] QuantizationReport::Output report() const;

 private:
  void add_parts(const Tensor& expected, const Tensor& actual);
  void add_labels(const TensorView& expected, const TensorView& actual);
  void add_scores(const Tensor& expected, const Tensor& actual, MatrixKernels& kernels);
  [[nodiscard]] bool has_scores() const;

  const Checkpoint* point_;
  std::vector<SignalToNoise> parts_;
  bool has_labels_ = false;
  uint64_t answers_ = 0;  // Rows of scores, or labels.
  uint64_t agreements_ = 0;
  double divergence_ = 0;
  /// Of logits, less each row's mean, which a softmax ignores and which can dwarf the rest.
  SignalToNoise centered_;
  uint64_t logits_ = 0;
};

/// The share of noise at this ratio.
double noise_at(double snr_db);

}  // namespace twinfer::engine::quant
