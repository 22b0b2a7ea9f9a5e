#pragma once

#include <map>

#include "engine/core/locks.h"
#include "engine/core/tensor.h"

namespace twinfer::engine {

/// Holds one copy of each weight, packed or plain, however many nodes and sessions use it. A copy
/// is found by its bytes, so it needs no name for a model or a transform. Safe from any thread.
class WeightsManager {
 public:
  /// An equal tensor, over an earlier one's memory if that is still in use. Nobody may write to
  /// either afterwards.
  Tensor share(const Tensor& weight);

 private:
  Mutex mutex_;
  /// By size, and a hash of some of the bytes.
  std::multimap<std::pair<size_t, uint64_t>, std::weak_ptr<std::byte>> copies_;
  size_t next_sweep_ = 0;
};

}  // namespace twinfer::engine
