#pragma once

#include "engine/api/experimental/inspection.h"

namespace twinfer::cli {

/// A line for each node, with lanes at its left for the values that are still to be read.
std::string draw_for_terminal(const experimental::GraphOutline& graph);

/// Both graphs side by side, in the DOT language.
std::string draw_for_graphviz(const experimental::GraphOutline& before,
                              const std::optional<experimental::GraphOutline>& after);

}  // namespace twinfer::cli
