// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace twinfer {

struct QuantizationReport {
  /// A node with constant weights. One that has two sets of them is listed twice.
  struct Layer {
    /// As in the source model.
    std::string node;
    std::string op;
    /// "static int8", "dynamic int8", "int8 weights", "8-bit weights", "4-bit weights" or "float".
    std::string form;
    /// Of its output against float, in decibels, if it alone were quantized. Estimated from its
    /// weights and the profile where there are no samples. Infinite if there is no error.
    double snr_db = 0;
    /// Why it is float, or wider than its mode's form. Empty if it is neither.
    std::string reason;
  };

  /// An output against the float model's, on the samples. A value from which the model makes a
  /// choice, as with ArgMax or NonMaxSuppression, stands in for what is chosen.
  struct Output {
    std::string name;
    /// If it joins several tensors, such as boxes and scores, that of the worst.
    double snr_db = 0;
    /// Of scores, the share of rows whose best class is the same. Of integers, that of elements.
    std::optional<double> top1_agreement;
    /// Of scores, from the float model's probabilities, in nats for each row.
    std::optional<double> kl_divergence;
  };

  /// The best of a few runs of one sample. It is the one part of a result that varies.
  struct Speed {
    double float_ms = 0;
    double quantized_ms = 0;
  };

  enum class Verdict { unmeasured, good, fair, poor };

  /// Worst first.
  std::vector<Layer> layers;
  /// With external data.
  std::uint64_t source_bytes = 0;
  std::uint64_t quantized_bytes = 0;
  /// Of the worst output against float, on the samples that were kept. Absent without any.
  std::optional<double> output_snr_db;

  Verdict verdict = Verdict::unmeasured;
  /// The verdict and its grounds, in one plain sentence.
  std::string summary;
  /// These three are empty without samples.
  std::vector<Output> outputs;
  std::size_t measured_samples = 0;
  std::optional<Speed> speed;
};

/// Such as "good".
constexpr const char* name_of(QuantizationReport::Verdict verdict) {
  constexpr std::array kNames{"unmeasured", "good", "fair", "poor"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

struct QuantizedModel {
  /// One ONNX file, with the same bytes on every target.
  std::vector<std::byte> bytes;
  QuantizationReport report;
};

}  // namespace twinfer
