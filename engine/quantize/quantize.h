// Quantizes a calibrated model: decides each layer's form, measures on the samples, and writes the
// file.
#pragma once

#include "engine/onnx/standard_writer.h"
#include "engine/quantize/calibrate/calibrator.h"
#include "engine/quantize/choose/decisions.h"
#include "engine/quantize/progress.h"
#include "engine/quantize/report.h"

namespace twinfer::engine {

struct QuantizingJob {
  quant::Recipe recipe;
  const quant::Profile* profile;  // Null for the calibrator's own, if it has samples.
  std::optional<double> min_snr_db;
  bool allows_poor;
  bool reports;  // False if only the file is wanted.
  quant::Progress progress;
};

/// Call it in IEEE mode. It leaves the source's size out of the report.
QuantizedModel quantize(Calibrator& calibrator, const ModelHeader& header,
                        const QuantizingJob& job);

}  // namespace twinfer::engine
