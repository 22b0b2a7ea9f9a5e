#include "engine/backends/cpu/image_window.h"

namespace twinfer::engine {

ImageWindow::ImageWindow(const Window& window, ShapeView input)
    : batch(static_cast<size_t>(input[0])), channels(static_cast<size_t>(input.back())) {
  const size_t last = window.rank() - 1;
  width = static_cast<size_t>(input[last + 1]);
  out_width = static_cast<size_t>(window.output_size(last, input[last + 1]).value());
  x = window.placed(last, input[last + 1]);
  if (last == 0) return;
  height = static_cast<size_t>(input[1]);
  out_height = static_cast<size_t>(window.output_size(0, input[1]).value());
  y = window.placed(0, input[1]);
}

}  // namespace twinfer::engine
