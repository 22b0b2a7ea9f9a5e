#include "engine/compile/plan_cache.h"

namespace twinfer::engine {

std::shared_ptr<const Plan> PlanCache::find_or_make(
    size_t segment, const Key& key, FunctionRef<std::shared_ptr<const Plan>()> make) {
  const auto lock = mutex_.lock();
  if (entries_.size() <= segment) entries_.resize(segment + 1);
  std::vector<Entry>& entries = entries_[segment];
  auto entry = std::ranges::find(entries, key, &Entry::key);
  if (entry == entries.end()) {
    Entry made{key, make()};
    if (entries.size() < kPlansPerSegment) entries.emplace_back();
    entry = std::ranges::min_element(entries, {}, &Entry::last_use);
    *entry = std::move(made);
  }
  entry->last_use = ++clock_;
  return entry->plan;
}

}  // namespace twinfer::engine
