#pragma once

#include "engine/passes/rewriter.h"

namespace twinfer::engine {

/// Gives the inputs of the current node's subgraphs their types and shapes, and applies `pass` to
/// each. Returns true if the node was an If with a constant condition, and is now its one branch.
bool enter_subgraphs(Rewriter& rewriter, Node& node, void (*pass)(Graph&));

}  // namespace twinfer::engine
