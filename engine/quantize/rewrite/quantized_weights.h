#pragma once

#include "engine/quantize/choose/decisions.h"
#include "engine/quantize/rewrite/signal_to_noise.h"

namespace twinfer::engine::quant {

/// A layer's constants, with its gains applied.
struct QuantizedWeights {
  /// int8 of [rows, depth], or 4-bit pairs as uint8 of [rows, blocks, block size / 2].
  Tensor integers;
  std::vector<float> scales;  // For each row, or each block.
  /// Less the mean error that rounding the weights gives the output, if the input's means are
  /// known.
  std::vector<float> bias;
  /// Of the output, taking the input's channels as independent.
  SignalToNoise estimate;
};

QuantizedWeights quantize_weights(const WeightedLayer& layer, const LayerDecision& layer_plan,
                                  const Decisions& decisions, Allocator& allocator);

}  // namespace twinfer::engine::quant
