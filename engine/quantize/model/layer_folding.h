#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine::quant {

/// Told the name of a node that is gone, and that of the layer which took it in.
using FoldListener = FunctionRef<void(const std::string& node, const std::string& layer)>;

/// Moves batch normalization, and constant scales and shifts, into the layer before them. The
/// layer keeps its name, and takes the output of the last node that it absorbs.
void fold_into_layers(Graph& graph, FoldListener listener);

}  // namespace twinfer::engine::quant
