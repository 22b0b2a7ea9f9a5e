// A float16 or bfloat16 model is quantized as twinfer runs it: in float32, between its own inputs
// and outputs.
#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine::quant {

/// Takes a graph whose weights have been read, and leaves one that any runtime accepts. False if it
/// does not compute in 16 bits.
bool compute_in_float32(Graph& graph);

/// Stores the weights that are still float as float16, where that holds them exactly.
void store_in_float16(Graph& graph);

}  // namespace twinfer::engine::quant
