#pragma once

#include "engine/ops/indexing.h"

namespace twinfer::engine {

/// Visits the runs of a cache's elements that a TensorScatter overwrites. Throws at a bad index.
void for_cache_updates(const Attributes& attributes, const Operands& operands, RunVisitor visit);

}  // namespace twinfer::engine
