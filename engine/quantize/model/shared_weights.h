#pragma once

#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {

/// Layers may have equal weights: a table and the head that is tied to it, or the branches of a
/// merged decoder. They are quantized alike, so that the file holds one copy. This gives each layer
/// the index of the one that stands for them all, which is a product if any is.
std::vector<size_t> find_weight_owners(std::span<const WeightedLayer> layers);

}  // namespace twinfer::engine::quant
