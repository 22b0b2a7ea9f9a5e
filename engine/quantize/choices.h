// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

namespace twinfer {

enum class QuantizationMode {
  /// Convolutions as in `static_int8`, and matrix products as in `dynamic_int8`.
  automatic,
  /// Every activation's scale is fixed, from the samples or the profile.
  static_int8,
  /// Matrix products take a scale for each row as they run. Needs no samples.
  dynamic_int8,
  /// Matrix products and embedding tables hold 4-bit weights, in blocks. Needs no samples.
  weights_4bit,
};

/// How a fixed scale maps an activation to 8 bits.
enum class QuantizationSchema {
  /// uint8, with any zero point.
  asymmetric,
  /// int8, with a zero point of 0.
  symmetric,
  /// The same, but uint8 for a value that is never negative.
  symmetric_with_uint8,
  /// As `symmetric`, and every scale is a power of two.
  power_of_two,
};

/// How a range is chosen from a histogram.
enum class CalibrationMethod { least_squared_error, min_max, kl_divergence };

}  // namespace twinfer
