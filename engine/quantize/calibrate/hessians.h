#pragma once

#include "engine/quantize/calibrate/calibrator.h"
#include "engine/quantize/progress.h"
#include "engine/quantize/rewrite/weight_store.h"

namespace twinfer::engine::quant {

/// Rounds each 4-bit product's weights against its inputs on these samples. It runs the float model
/// as far as a few layers at a time, so that their Hessians stay within the working memory.
void round_against_samples(const Calibrator& calibrator, const Calibrator::Samples& samples,
                           const Decisions& decisions, MatrixKernels& kernels, WeightStore& store,
                           const Stage& stage);

}  // namespace twinfer::engine::quant
