// Which activations are stored in 8 bits.
#pragma once

#include "engine/quantize/choose/decisions.h"

namespace twinfer::engine::quant {

/// Of the main graph. A value is 8-bit if a static layer reads it, or if it lies between two such
/// layers with only additions, pools, data movement and activations on its way.
struct Int8Activations {
  /// By the values' ids, the value whose range gives its grid. Null for one that stays float.
  std::vector<const Value*> grid_sources;
  std::vector<bool> reads_8_bits;  // As in Decisions.
};

/// `float_nodes` are those that must not work on rounded values, by their places.
Int8Activations choose_int8_activations(const FloatModel& model,
                                        std::span<const LayerDecision> layers,
                                        const std::vector<bool>& float_nodes);

}  // namespace twinfer::engine::quant
