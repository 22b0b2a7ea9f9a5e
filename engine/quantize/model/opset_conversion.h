#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine::quant {

/// Brings every node to the newest opset that any follows, and gives that. Each then has the inputs
/// and attributes that a file of this opset must give it, so the graph is only fit for writing.
/// It converts between opsets up to 13, which is the most that quantizing asks for.
int unify_opset(Graph& graph);

}  // namespace twinfer::engine::quant
