// Where RoiAlign samples its regions.
#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Throws unless it is within the batch.
size_t image_of_region(double index, int64_t batch, size_t region);

struct AlignOptions {
  /// Throws if an attribute is wrong.
  explicit AlignOptions(const Node& node);

  bool takes_maximum;
  bool centers_pixels;
  int64_t samples;
  float scale;
};

/// One side of a region, cut into bins that are each sampled evenly.
struct SampledSide {
  /// Throws if it would take too many samples.
  SampledSide(const AlignOptions& options, double low, double high, int64_t bins, size_t region);

  /// Absent for a sample that counts as zero, being more than a pixel from the image.
  [[nodiscard]] std::optional<double> position(size_t bin, size_t sample, int64_t size) const;

  double start;
  double bin_size;
  size_t samples;
};

}  // namespace twinfer::engine
