#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Moves each node after those that it reads, and otherwise keeps their order. Throws on a cycle.
void sort_topologically(Graph& graph);

}  // namespace twinfer::engine
