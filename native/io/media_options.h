#pragma once

#include <set>

#include "media/image_input.h"
#include "native/io/formats/file_format.h"

namespace twinfer::cli {

/// How photos and recordings become inputs. The normalization applies to both.
struct MediaOptions : media::ImageOptions {
  std::optional<int> sample_rate;  // As the user gave it.
  std::optional<int> model_sample_rate;

  [[nodiscard]] std::optional<int> wanted_rate() const {
    return sample_rate ? sample_rate : model_sample_rate;
  }
  /// Throws if an option was given that none of these kinds of input would use.
  void require_use(const std::set<Medium>& given) const;
};

}  // namespace twinfer::cli
