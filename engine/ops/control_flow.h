#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The attribute of an If that says why its missing branch cannot run.
inline constexpr const char* kBranchFailure = "branch_failure";

/// The branch of an If that this condition takes.
const char* branch_name(const TensorView& condition);

/// What a node gives its subgraph as that graph's own inputs, in every iteration. `declared` is the
/// subgraph's signature.
std::vector<TensorInfo> subgraph_inputs(const Node& node, const Signature& declared);

}  // namespace twinfer::engine
