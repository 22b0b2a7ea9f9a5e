#pragma once

#include <optional>
#include <string>

#include "engine/backends/packing_window.h"
#include "engine/core/arithmetic.h"
#include "engine/core/locks.h"
#include "engine/core/platform.h"
#include "engine/core/session_options.h"
#include "engine/memory/caching_allocator.h"
#include "engine/memory/pool_manager.h"
#include "engine/memory/weights_manager.h"

namespace twinfer::engine {

/// What one graph's backends and runs share.
class GraphContext {
 public:
  GraphContext(SessionOptions session_options, Platform& host, Allocator& tensor_allocator,
               WeightsManager& weights);

  [[nodiscard]] size_t threads() const { return static_cast<size_t>(options.threads); }

  /// Counts a constant that the graph holds from now on, and gives the copy to hold.
  Tensor keep_weight(const Tensor& weight);
  [[nodiscard]] size_t weight_bytes() const;

  /// Notes the most bytes that live at once between the nodes of a plan.
  void note_live_bytes(size_t bytes);
  [[nodiscard]] size_t live_bytes() const;
  /// Adds to the time that runs have spent on making plans.
  void note_planning(double milliseconds);
  [[nodiscard]] double planning_milliseconds() const;

  /// With the threads, the instruction set and the seed resolved, and no weights or files.
  SessionOptions options;
  Arithmetic arithmetic = Arithmetic::unfused;  // A backend may set it up otherwise.
  /// What Winograd's weights take beyond the file's, in the layers that have been begun.
  size_t winograd_bytes = 0;
  PackingWindow packing;
  Platform& platform;
  Allocator& allocator;
  PoolManager arenas;   // For the tensors between nodes.
  PoolManager scratch;  // For use within a node.
  std::shared_ptr<CachingAllocator> temporaries;
  /// Held to compile once runs have begun, so that a backend serves one compilation at a time.
  Mutex compiling;

 private:
  WeightsManager& weights_;
  mutable Mutex mutex_;
  std::map<const std::byte*, std::pair<std::weak_ptr<std::byte>, size_t>> kept_;
  size_t next_sweep_ = 0;
  size_t live_bytes_ = 0;
  double planning_milliseconds_ = 0;
};

}  // namespace twinfer::engine
