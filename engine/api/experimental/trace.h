// Experimental: this may change in any release.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::experimental {

/// One step of a run: a node of the model, or several that were fused.
struct TracedStep {
  std::string node;         // The node's name, or its first output's if it has none.
  std::string op;           // Such as "Conv".
  std::string shape;        // Of the first output, such as "[1,56,56,64]".
  std::string fingerprint;  // Of all its outputs.
  double milliseconds;
};

/// Does what Session::run does, with the same bits, and reports each step. One model, backend and
/// set of input shapes has the same steps on every target.
std::vector<TracedStep> run_traced(const Session& session, Bindings& bindings,
                                   const RunOptions& options = {});

}  // namespace twinfer::experimental
