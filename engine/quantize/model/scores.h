// Tells a model's scores from its other results, by what computes them.
#pragma once

#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {

/// A value whose last axis has a number for each class.
struct Scores {
  bool are_probabilities = false;  // Or else logits.
  size_t classes = 0;              // Zero if only a run knows.
  /// The layers that compute them. There is one in each branch of an If.
  std::vector<const Node*> heads;
};

/// Absent unless a softmax or a last product gives the value.
std::optional<Scores> scores_of(const Value& value);

}  // namespace twinfer::engine::quant
