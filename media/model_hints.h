#pragma once

#include <optional>
#include <string>
#include <vector>

namespace twinfer::media {

/// What exporters say of a model in its metadata. A value that cannot be read is left out.
struct ModelHints {
  /// From "sample_rate" or "sampling_rate", in any case, and with or without the underscore.
  std::optional<int> sample_rate;
  /// From "names", as Ultralytics writes them: {0: 'person', 1: 'bicycle'}.
  std::vector<std::string> labels;
  /// The numbers after each box's scores, from Ultralytics's "kpt_shape".
  size_t keypoint_values = 0;
};

ModelHints hints_in(const std::vector<std::pair<std::string, std::string>>& properties);

}  // namespace twinfer::media
