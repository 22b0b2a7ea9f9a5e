#include "engine/quantize/choose/error_budget.h"

namespace twinfer::engine::quant {

std::vector<size_t> fewest_steps(std::span<const size_t> ranked, size_t most_to_prune,
                                 BudgetCheck meets_budget) {
  size_t too_few = 0;
  size_t enough = ranked.size();
  while (enough - too_few > 1) {
    const size_t count = (too_few + enough) / 2;
    (meets_budget(ranked.first(count)) ? enough : too_few) = count;
  }

  // The layers' errors do not add up exactly, so some of these may turn out not to be needed.
  std::vector<size_t> taken(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(enough));
  for (size_t before = 0; enough <= most_to_prune && before != taken.size();) {
    before = taken.size();
    for (size_t i = before; i-- > 0 && taken.size() > 1;) {
      std::vector<size_t> fewer = taken;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (meets_budget(fewer)) taken = fewer;
    }
  }
  return taken;
}

}  // namespace twinfer::engine::quant
