#include "engine/backends/cpu/conv/image_window.h"

namespace twinfer::engine {

ImageWindow::ImageWindow(const Window& window, ShapeView input)
    : batch(static_cast<size_t>(input[0])), channels(static_cast<size_t>(input.back())) {
  size_t axis = window.rank();
  const auto place = [&](size_t& size, size_t& out_size, WindowAxis& along) {
    const int64_t length = input[axis--];
    size = static_cast<size_t>(length);
    out_size = static_cast<size_t>(window.pooled_size(axis, length).value());
    along = window.placed(axis, length);
  };
  place(width, out_width, x);
  if (axis > 0) place(height, out_height, y);
  if (axis > 0) place(depth, out_depth, z);
}

std::optional<size_t> ImageWindow::plane_read(size_t out_plane, size_t tap) const {
  const int64_t plane = z.origin(static_cast<int64_t>(out_plane % out_depth)) +
                        static_cast<int64_t>(tap) * z.dilation;
  if (plane < 0 || plane >= static_cast<int64_t>(depth)) return std::nullopt;
  return out_plane / out_depth * depth + static_cast<size_t>(plane);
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
