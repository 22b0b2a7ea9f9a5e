#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The attribute of an If that says why its missing branch cannot run.
inline constexpr const char* kBranchFailure = "branch_failure";

/// The branch of an If that this condition takes.
const char* branch_name(const TensorView& condition);

/// What a node gives a subgraph as that graph's own inputs, in every turn. Throws unless the graph
/// has so many beside its captures.
std::vector<TensorInfo> subgraph_inputs(const Node& node, const Graph& graph, size_t captures);

/// The part of that for the body of a Loop, Scan or SequenceMap. It is called through the second,
/// in rare_catalog.cc, so that a lite wasm module can leave it out.
std::vector<TensorInfo> body_inputs(const Node& node, const Signature& declared);
std::vector<TensorInfo> rare_subgraph_inputs(const Node& node, const Signature& declared);

}  // namespace twinfer::engine
