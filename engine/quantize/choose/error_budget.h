#pragma once

#include <span>
#include <vector>

#include "engine/core/function_ref.h"

namespace twinfer::engine::quant {

/// Tells whether the model meets the budget with these steps of widening.
using BudgetCheck = FunctionRef<bool(std::span<const size_t> taken)>;

/// Chooses the steps to take, from a list ranked by merit. The budget must fail with none of them,
/// and hold with all. If the shortest start of the list that does has up to `most_to_prune` steps,
/// it then drops each that proves not to be needed.
std::vector<size_t> fewest_steps(std::span<const size_t> ranked, size_t most_to_prune,
                                 BudgetCheck meets_budget);

}  // namespace twinfer::engine::quant
