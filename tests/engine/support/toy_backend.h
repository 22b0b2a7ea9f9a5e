// An application's backend with memory of its own, which runs Neg and Mul on float32.
#pragma once

#include <atomic>

#include "engine/api/experimental/backend.h"

namespace twinfer::test {

struct ToyState {
  std::atomic<int> contexts = 0;  // That are alive.
  std::atomic<int> uploads = 0;
  std::atomic<int> downloads = 0;
  std::atomic<int> sub_tensors = 0;
  /// Called by each node with the first element of its first input.
  std::function<void(float)> on_run = [](float) {};
};

/// A runtime to which it has been added, as "toy". The state must outlive all its tensors.
Runtime runtime_with_toy(ToyState& state);

}  // namespace twinfer::test
