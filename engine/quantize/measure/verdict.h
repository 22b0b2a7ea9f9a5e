// Judges a model by its outputs' errors.
#pragma once

#include "engine/quantize/choices.h"
#include "engine/quantize/measure/output_error.h"

namespace twinfer::engine::quant {

using OutputErrors = std::vector<OutputError>;

/// Each loss is that of the worst output, and is met up to 1.
class Standard {
 public:
  Standard(QuantizationMode mode, std::optional<double> min_snr_db);

  /// Against the user's error budget, or else what makes a model good.
  [[nodiscard]] double loss(const OutputErrors& errors) const;
  /// Against what makes a model poor.
  [[nodiscard]] double loss_of_use(const OutputErrors& errors) const;

  /// Fills in the outputs, the verdict and the summary.
  void judge(const OutputErrors& errors, size_t samples, QuantizationReport& report) const;

 private:
  Tolerance good_;
  Tolerance usable_;
  std::optional<double> min_snr_db_;
};

inline constexpr const char* kNothingMeasured =
    "nothing was measured, so the model may be poor; give samples to check and protect its answers";

}  // namespace twinfer::engine::quant
