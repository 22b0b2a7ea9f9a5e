#include "engine/backends/cpu/conv/image_window.h"

namespace twinfer::engine {

ImageWindow::ImageWindow(const Window& window, ShapeView input)
    : batch(static_cast<size_t>(input[0])), channels(static_cast<size_t>(input.back())) {
  const size_t last = window.rank() - 1;
  width = static_cast<size_t>(input[last + 1]);
  out_width = static_cast<size_t>(window.pooled_size(last, input[last + 1]).value());
  x = window.placed(last, input[last + 1]);
  if (last == 0) return;
  height = static_cast<size_t>(input[1]);
  out_height = static_cast<size_t>(window.pooled_size(0, input[1]).value());
  y = window.placed(0, input[1]);
}

std::pair<size_t, size_t> ImageWindow::rows_read(size_t begin, size_t end) const {
  const auto inside = [&](int64_t row) {
    return static_cast<size_t>(std::clamp<int64_t>(row, 0, static_cast<int64_t>(height)));
  };
  return {inside(y.origin(static_cast<int64_t>(begin))),
          inside(y.origin(static_cast<int64_t>(end - 1)) + y.extent())};
}

size_t ImageWindow::rows_in_reach(size_t out_rows) const {
  const int64_t reach = static_cast<int64_t>(out_rows - 1) * y.stride + y.extent();
  return std::max<size_t>(static_cast<size_t>(std::min(reach, static_cast<int64_t>(height))), 1);
}

}  // namespace twinfer::engine
