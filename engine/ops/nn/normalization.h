#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// What a normalization adds to the variance.
inline float epsilon_of(const Attributes& attributes) { return attributes.real("epsilon", 1e-5F); }

/// True of a BatchNormalization that measures its batch. Before opset 14, its outputs tell.
inline bool is_training(const Node& node) {
  return node.opset < 14 ? node.outputs.size() > 1 : node.attributes.flag("training_mode");
}

}  // namespace twinfer::engine
