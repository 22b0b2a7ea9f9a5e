// Weights that no integer kernel multiplies can still be stored in 8 bits.
#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine::quant {

/// Attributes of a holder: the operator that reads its weights, and WeightedLayer::row_axes.
inline constexpr const char* kHolderReader = "reader";
inline constexpr const char* kHolderRowAxes = "row_axes";

/// Puts a holder before each such input of a transposed convolution, a recurrent operator, a stack
/// of matrices and the like. That is an Identity with its reader's name, and is a layer of its own.
/// No file has one.
void hold_stored_weights(Graph& graph);

}  // namespace twinfer::engine::quant
