#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine::quant {

/// Sixteen hexadecimal digits that stand for a graph as it was read: its nodes, its values' names
/// and its weights, wherever those were stored. Stored profiles depend on it.
std::string hash_of(const Graph& graph);

}  // namespace twinfer::engine::quant
