// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace twinfer {

struct QuantizationReport {
  /// A convolution, a matrix product with constant weights, or an embedding table.
  struct Layer {
    /// As in the source model.
    std::string node;
    std::string op;
    /// "static int8", "dynamic int8", "int8 weights", "4-bit weights" or "float".
    std::string form;
    /// Of its output against float, in decibels, if it alone were quantized. Estimated from its
    /// weights and the profile where there are no samples. Infinite if there is no error.
    double snr_db = 0;
    /// Why it is float. Empty if it is not.
    std::string reason;
  };

  /// Worst first.
  std::vector<Layer> layers;
  /// With external data.
  std::uint64_t source_bytes = 0;
  std::uint64_t quantized_bytes = 0;
  /// Of the worst output against float, on the samples that were kept. Absent without any.
  std::optional<double> output_snr_db;
};

struct QuantizedModel {
  /// One ONNX file, with the same bytes on every target.
  std::vector<std::byte> bytes;
  QuantizationReport report;
};

}  // namespace twinfer
