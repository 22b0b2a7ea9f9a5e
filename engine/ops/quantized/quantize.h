#pragma once

#include "engine/ops/quantized/tensor_quantization.h"

namespace twinfer::engine {

/// The integers that a quantized type can hold.
class QuantizedRange {
 public:
  /// Throws unless ONNX quantizes to this type.
  explicit QuantizedRange(ElementType type);

  /// Rounds half to even, adds the zero point and saturates. NaN becomes the lowest integer.
  [[nodiscard]] double nearest(double value, double zero_point) const;

 private:
  double lowest_;
  double highest_;
};

/// What DynamicQuantizeLinear chooses for a range that holds zero.
TensorQuantization dynamic_quantization(float least, float most);

}  // namespace twinfer::engine
