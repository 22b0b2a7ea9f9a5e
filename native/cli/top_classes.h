#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::cli {

struct RankedClass {
  size_t index = 0;
  std::optional<std::string> label;
  double score = 0;
  /// The score, if all in its row are from 0 to 1. Otherwise their softmax.
  double probability = 0;
};

/// For each row of an output, its best classes first.
using Ranking = std::vector<std::vector<RankedClass>>;

/// The size of the last axis that is not 1.
size_t class_count(const Tensor& scores);

/// `labels` is empty, or has one for each class.
Ranking rank_classes(const Runtime& runtime, const Tensor& scores,
                     const std::vector<std::string>& labels, size_t top);

}  // namespace twinfer::cli
