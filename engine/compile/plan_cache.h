#pragma once

#include "engine/compile/plan.h"
#include "engine/core/locks.h"

namespace twinfer::engine {

/// The plans that each segment used last. Safe from any thread.
class PlanCache {
 public:
  static constexpr size_t kPlansPerSegment = 32;
  /// Everything that a plan depends on.
  using Key = std::vector<int64_t>;

  std::shared_ptr<const Plan> find_or_make(size_t segment, const Key& key,
                                           FunctionRef<std::shared_ptr<const Plan>()> make);

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const Plan> plan;
    uint64_t last_use = 0;
  };

  Mutex mutex_;
  std::vector<std::vector<Entry>> entries_;
  uint64_t clock_ = 0;
};

}  // namespace twinfer::engine
