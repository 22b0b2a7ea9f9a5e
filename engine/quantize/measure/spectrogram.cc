#include "engine/quantize/measure/spectrogram.h"

#include <cmath>
#include <numbers>

#include "engine/core/conversion.h"
#include "engine/math/scalar_math.h"

namespace twinfer::engine::quant {
namespace {

constexpr size_t kFrameLength = 512;
constexpr size_t kFrameStep = kFrameLength / 2;
constexpr size_t kFrequencies = kFrameLength / 2 + 1;

/// A cosine and a sine for each frequency, under a Hann window.
Tensor fourier_basis(Allocator& allocator) {
  std::vector<double> cosines(kFrameLength);
  for (size_t i = 0; i < kFrameLength; ++i)
    cosines[i] = math::cos(2 * std::numbers::pi * static_cast<double>(i) / kFrameLength);
  Tensor basis = float_matrix(allocator, kFrameLength, 2 * kFrequencies);
  auto* to = basis.as<float>();
  for (size_t i = 0; i < kFrameLength; ++i) {
    for (size_t frequency = 0; frequency < kFrequencies; ++frequency) {
      for (const size_t phase : {size_t{0}, kFrameLength / 4})
        *to++ = static_cast<float>((1 - cosines[i]) / 2 *
                                   cosines[(i * frequency + phase) % kFrameLength]);
    }
  }
  return basis;
}

}  // namespace

Tensor spectrogram_of(const Tensor& sound, MatrixKernels& kernels) {
  Allocator& allocator = kernels.allocator();
  const Tensor floats = converted(allocator, sound.view(), ElementType::float32);
  const size_t count = ceil_div(sound.size(), kFrameStep);
  const Tensor frames = zeros(allocator, ElementType::float32,
                              Shape{static_cast<int64_t>(count), int64_t{kFrameLength}});
  for (size_t frame = 0; frame < count; ++frame) {
    const size_t first = frame * kFrameStep;
    std::copy_n(floats.as<float>() + first, std::min(kFrameLength, sound.size() - first),
                frames.as<float>() + frame * kFrameLength);
  }
  const Tensor parts = kernels.product(frames, fourier_basis(allocator));
  Tensor magnitudes = float_matrix(allocator, count, kFrequencies);
  const auto* from = parts.as<float>();
  for (float& magnitude : std::span(magnitudes.as<float>(), magnitudes.size())) {
    magnitude = std::sqrt(from[0] * from[0] + from[1] * from[1]);
    from += 2;
  }
  return magnitudes;
}

}  // namespace twinfer::engine::quant
