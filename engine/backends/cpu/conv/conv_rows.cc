#include "engine/backends/cpu/conv/conv_rows.h"

#include <cstring>

namespace twinfer::engine {
namespace {

/// With fewer input channels, a pointer for each tap costs more than the tap's arithmetic, so a
/// whole kernel row becomes one tap.
constexpr size_t kFewChannels = 16;

}  // namespace

ConvRows::ConvRows(const ConvSpec& spec, ShapeView input, size_t element_width, Scratch& scratch)
    : image_(spec.window, input),
      joins_rows_(image_.channels < kFewChannels && spec.groups == 1 && image_.x.dilation == 1),
      row_taps_(joins_rows_ ? 1 : static_cast<size_t>(image_.x.kernel)),
      taps_(static_cast<size_t>(image_.z.kernel * image_.y.kernel) * row_taps_),
      tap_depth_(spec.taps * spec.group_channels / taps_),
      padding_(joins_rows_ ? static_cast<size_t>(image_.x.pad_before + image_.x.pad_after) : 0),
      padded_(scratch.take<std::byte>(padding_ > 0 ? uint64_t{image_.batch} * image_.depth *
                                                         image_.height * (image_.width + padding_) *
                                                         image_.channels * element_width
                                                   : 0)) {}

std::span<const std::byte> ConvRows::prepare(const TensorView& input, uint8_t padding_byte) {
  if (padding_ == 0) return input.bytes();
  const size_t pixel = image_.channels * input.width();
  const size_t length = image_.width * pixel;
  const size_t before = static_cast<size_t>(image_.x.pad_before) * pixel;
  const size_t after = padding_ * pixel - before;
  std::byte* to = padded_;
  for (size_t row = 0; row < image_.batch * image_.depth * image_.height;
       ++row, to += before + length + after) {
    std::memset(to, padding_byte, before);
    if (length > 0) std::memcpy(to + before, input.data + row * length, length);
    std::memset(to + before + length, padding_byte, after);
  }
  image_.width += padding_;
  image_.x.pad_before = 0;
  return {padded_, to};
}

template <class Element>
void ConvRows::locate(const Element* pixels, const Element* outside, size_t first, size_t count,
                      const Element** pointers) const {
  const ImageWindow& image = image_;
  const auto y_dilation = static_cast<size_t>(image.y.dilation);
  const auto x_dilation = static_cast<size_t>(image.x.dilation);
  const auto x_stride = static_cast<size_t>(image.x.stride);
  const size_t taps = taps_;
  const size_t channels = image.channels;
  const auto kernel_rows = static_cast<size_t>(image.y.kernel);
  for (size_t pixel = first; pixel < first + count;) {
    const size_t out_row = pixel / image.out_width;
    const size_t run = std::min((out_row + 1) * image.out_width, first + count) - pixel;
    // A row or column before the first wraps round to beyond the last.
    const auto top =
        static_cast<size_t>(image.y.origin(static_cast<int64_t>(out_row % image.out_height)));
    const auto left =
        static_cast<size_t>(image.x.origin(static_cast<int64_t>(pixel % image.out_width)));
    const Element** to = pointers;
    for (size_t kz = 0; kz < static_cast<size_t>(image.z.kernel); ++kz) {
      const std::optional<size_t> plane = image.plane_read(out_row / image.out_height, kz);
      for (size_t ky = 0; ky < kernel_rows; ++ky) {
        const size_t y = top + ky * y_dilation;
        const size_t width = plane && y < image.height ? image.width : 0;
        const size_t row = (plane.value_or(0) * image.height + y) * image.width;
        for (size_t kx = 0; kx < row_taps_; ++kx, ++to) {
          for (size_t i = 0, x = left + kx * x_dilation; i < run; ++i, x += x_stride) {
            to[i * taps] = x < width ? pixels + (row + x) * channels : outside;
          }
        }
      }
    }
    pixel += run;
    pointers += run * taps;
  }
}

template void ConvRows::locate(const float*, const float*, size_t, size_t, const float**) const;
template void ConvRows::locate(const uint8_t*, const uint8_t*, size_t, size_t,
                               const uint8_t**) const;

}  // namespace twinfer::engine
