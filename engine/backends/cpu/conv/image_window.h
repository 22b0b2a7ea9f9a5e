#pragma once

#include "engine/ops/nn/window.h"

namespace twinfer::engine {

/// A window on a batch of channels-last images. A signal is an image with one row.
struct ImageWindow {
  ImageWindow(const Window& window, ShapeView input);

  [[nodiscard]] size_t row_stride() const { return width * channels; }
  [[nodiscard]] size_t out_pixels() const { return batch * out_height * out_width; }

  /// The first input row that some output rows read, and the one after the last.
  [[nodiscard]] std::pair<size_t, size_t> rows_read(size_t begin, size_t end) const;
  /// The most input rows that lie under so many output rows. It is at least one.
  [[nodiscard]] size_t rows_in_reach(size_t out_rows) const;

  size_t batch;
  size_t height = 1;
  size_t width;
  size_t channels;
  size_t out_height = 1;
  size_t out_width;
  WindowAxis y;
  WindowAxis x;
};

}  // namespace twinfer::engine
