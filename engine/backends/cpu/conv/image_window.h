#pragma once

#include "engine/ops/nn/window.h"

namespace twinfer::engine {

/// A window on a batch of channels-last volumes. An image is a volume with one plane, and a signal
/// is an image with one row.
struct ImageWindow {
  ImageWindow(const Window& window, ShapeView input);

  [[nodiscard]] size_t row_stride() const { return width * channels; }
  [[nodiscard]] size_t plane_stride() const { return height * row_stride(); }
  [[nodiscard]] size_t out_planes() const { return batch * out_depth; }
  [[nodiscard]] size_t out_pixels() const { return out_planes() * out_height * out_width; }

  /// The plane of the batch that a tap of an output plane reads. Absent in the padding.
  [[nodiscard]] std::optional<size_t> plane_read(size_t out_plane, size_t tap) const;

  /// The first input row that some output rows read, and the one after the last.
  [[nodiscard]] std::pair<size_t, size_t> rows_read(size_t begin, size_t end) const;
  /// The most input rows that lie under so many output rows. It is at least one.
  [[nodiscard]] size_t rows_in_reach(size_t out_rows) const;

  size_t batch;
  size_t depth = 1;
  size_t height = 1;
  size_t width;
  size_t channels;
  size_t out_depth = 1;
  size_t out_height = 1;
  size_t out_width;
  WindowAxis z;
  WindowAxis y;
  WindowAxis x;
};

}  // namespace twinfer::engine
