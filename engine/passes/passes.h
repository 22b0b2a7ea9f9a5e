// The passes that all backends share, in the order in which they run. Each depends on the model
// alone, never on the target, so that every target computes the same things in the same order.
#pragma once

#include "engine/core/error.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Makes a float16 or bfloat16 model compute in float32. It then rounds only at its outputs, and at
/// a Cast that narrows. It goes into subgraphs itself. True if it has changed the graph, which then
/// needs `simplify`.
bool widen_half_floats(Graph& graph);

/// Gives every value its type and shape, folds constants, expands operators into simpler ones, and
/// drops nodes that do nothing. It goes into subgraphs itself, and the later passes do not.
void simplify(Graph& graph);
/// Only the first of those, for a graph that was saved after `simplify`.
void annotate(Graph& graph);

/// Simplifies a graph whose weights need not be at hand, and reports each node that fails.
void simplify_reporting(Graph& graph, FunctionRef<void(const Node&, const Error&)> report);

/// Makes a long-hand atan2 of a Fourier transform's two parts the true phase.
void mend_fourier_phases(Graph& graph);

/// Recognises the long-hand forms of layer normalization, GELU, hard-swish and Swish.
void fuse_long_hand(Graph& graph);

/// Gives products of [batch * heads, rows, columns] an axis for the heads.
void unfold_heads(Graph& graph);

/// Recognises attention.
void fuse_attention(Graph& graph);

}  // namespace twinfer::engine
