#pragma once

#include <span>
#include <vector>

#include "engine/core/function_ref.h"

namespace twinfer::engine::quant {

/// Tells whether the model meets the budget with these layers in float.
using BudgetCheck = FunctionRef<bool(std::span<const size_t> spared)>;

/// The layers to keep in float, of some that are ranked most harmful first. It must take at least
/// one, and all must be enough. No layer of the result can be left out, and where the layers'
/// noises add up, no fewer will do.
std::vector<size_t> fewest_to_spare(std::span<const size_t> ranked, BudgetCheck meets_budget);

}  // namespace twinfer::engine::quant
