// Finds boxes and scores in each format of detector's outputs.
#pragma once

#include "media/detection.h"

namespace twinfer::media {

/// Every box that a model proposes, in one form.
struct BoxTable {
  /// Left, top, right and bottom, in the input's pixels or in shares of its size.
  std::vector<std::array<float, 4>> corners;
  size_t scores_per_box = 1;
  std::vector<float> scores;
  // Each of these is empty, or has an entry for each box.
  std::vector<float> objectness;
  std::vector<float> classes;
  std::vector<std::vector<float>> mask_weights;
  const Array* prototypes = nullptr;
  /// What the format says of its scores.
  std::optional<ScoreFunction> function;
};

/// `input` is 0 by 0 if its size is unknown.
BoxTable read_box_table(std::span<const Array> outputs, ImageSize input,
                        const DetectionOptions& options);

}  // namespace twinfer::media
