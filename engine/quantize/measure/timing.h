#pragma once

#include "engine/quantize/calibrate/calibrator.h"

namespace twinfer::engine::quant {

/// The milliseconds of a graph's best run, in the target's default arithmetic. A large float model
/// is loaded a few times, each with a part of its weights packed, and each step's best time counts.
double time_run(const Calibrator& calibrator, const Graph& graph, const Calibrator::Sample& sample);

}  // namespace twinfer::engine::quant
