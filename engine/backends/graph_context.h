#pragma once

#include <string>

#include "engine/core/arithmetic.h"
#include "engine/core/platform.h"
#include "engine/memory/pool_manager.h"
#include "engine/memory/weights_manager.h"

namespace twinfer::engine {

struct GraphConfig {
  size_t threads = 1;
  bool reproducible = false;
  std::string instruction_set;  // Empty for the best.
};

/// What one graph's layers and runs share.
struct GraphContext {
  GraphContext(GraphConfig graph_config, Platform& host, Allocator& tensor_allocator)
      : config(std::move(graph_config)),
        platform(host),
        allocator(tensor_allocator),
        arenas(tensor_allocator),
        scratch(tensor_allocator) {}

  GraphConfig config;
  /// Backends set it up, and `config.instruction_set`, with what they chose.
  Arithmetic arithmetic = Arithmetic::unfused;
  Platform& platform;
  Allocator& allocator;
  WeightsManager weights;
  PoolManager arenas;   // For the tensors between nodes.
  PoolManager scratch;  // For use within a node.
};

}  // namespace twinfer::engine
