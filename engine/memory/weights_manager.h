#pragma once

#include <array>
#include <map>

#include "engine/core/function_ref.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Holds one packed copy for each weight and transform, however many nodes use it.
class WeightsManager {
 public:
  /// `transform` and `scale`, which may be null, tell apart the ways in which a weight is packed.
  /// The copy lives as long as a node holds it.
  Buffer packed(const Value& weights, const Value* scale, size_t transform,
                FunctionRef<Buffer()> pack);

 private:
  std::map<std::array<size_t, 3>, std::weak_ptr<std::byte>> copies_;
};

}  // namespace twinfer::engine
