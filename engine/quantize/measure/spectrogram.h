#pragma once

#include "engine/quantize/compute/matrix_kernels.h"

namespace twinfer::engine::quant {

/// The magnitudes of the short-time Fourier transform of a tensor's elements, as [frames, bins].
/// The last frame is padded with silence.
Tensor spectrogram_of(const Tensor& sound, MatrixKernels& kernels);

}  // namespace twinfer::engine::quant
