#pragma once

#include <span>
#include <vector>

#include "engine/core/function_ref.h"

namespace twinfer::engine::quant {

/// Tells whether the model meets the budget with these layers in float.
using BudgetCheck = FunctionRef<bool(std::span<const size_t> spared)>;

/// Chooses the layers to keep in float, from a list ranked by harm. The budget must fail with none
/// of them, and hold with all. No layer of the result can be dropped, and if errors add up, no
/// smaller set would do.
std::vector<size_t> fewest_to_spare(std::span<const size_t> ranked, BudgetCheck meets_budget);

}  // namespace twinfer::engine::quant
