#include "engine/backends/cpu/quantized/byte_coding.h"

#include <cmath>

namespace twinfer::engine {

ByteCoding coding_of(const TensorQuantization& quantization, float unit) {
  const uint8_t flip = flip_of(quantization.type);
  return {quantization.scale / unit, quantization.zero_point + flip, flip};
}

ByteRounding rounding_of(const TensorQuantization& quantization, const Activation& activation) {
  const ByteCoding coding = coding_of(quantization);
  const auto lowest = static_cast<float>(-coding.zero_point);
  const float highest = lowest + 255;
  const auto bound = [&](float limit, float otherwise) {
    const float steps = std::nearbyint(limit / coding.scale);
    const bool holds = activation.kind == Activation::Kind::clamp && !std::isnan(steps);
    return holds ? std::clamp(steps, lowest, highest) : otherwise;
  };
  return {bound(activation.alpha, lowest), bound(activation.beta, highest), coding.zero_point,
          coding.flip};
}

}  // namespace twinfer::engine
