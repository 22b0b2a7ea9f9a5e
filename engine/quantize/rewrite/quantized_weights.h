#pragma once

#include "engine/quantize/choose/decisions.h"
#include "engine/quantize/measure/signal_to_noise.h"
#include "engine/quantize/rewrite/compensated_rounding.h"

namespace twinfer::engine::quant {

/// A layer's weights, with its gains applied.
struct QuantizedWeights {
  /// int8 of [rows, depth], or the fields of MatMulNBits as uint8 of [rows, blocks, a block's
  /// bytes].
  Tensor integers;
  std::vector<float> scales;        // For each row, or each block.
  bool has_float16_scales = false;  // Then twinfer holds them so, whatever the file does.
  Tensor zero_points;               // Packed like the fields, if blocks have them.
  /// The mean error that rounding gives each row's output, as far as the input's means are known.
  /// The bias makes up for it.
  std::vector<float> drifts;
  /// Of the output, taking the input's channels as independent.
  SignalToNoise estimate;
};

/// To int8, with a scale for each row.
QuantizedWeights quantize_rows(const WeightedLayer& layer, const LayerDecision& decision,
                               QuantizationSchema schema, Allocator& allocator);

/// To 4 or 8 bits, with a scale for each block. `feedback` may be null.
QuantizedWeights quantize_blocks(const WeightedLayer& layer, const LayerDecision& decision,
                                 size_t block_size, const ErrorFeedback* feedback,
                                 MatrixKernels& kernels);

}  // namespace twinfer::engine::quant
