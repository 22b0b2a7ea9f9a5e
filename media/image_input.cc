#include "media/image_input.h"

#include <algorithm>
#include <cmath>

#include "media/wording.h"

namespace twinfer::media {
namespace {

constexpr int kDefaultPad = 114;

/// Where an input has an image's axes.
struct Layout {
  std::vector<Dimension> declared;
  size_t rows = 0;  // The columns are next.
  std::optional<size_t> channel_axis;
  size_t channels = 1;

  [[nodiscard]] std::optional<std::int64_t> height() const { return declared[rows].size; }
  [[nodiscard]] std::optional<std::int64_t> width() const { return declared[rows + 1].size; }
};

std::optional<Layout> layout_of(const std::vector<Dimension>& declared) {
  const size_t rank = declared.size();
  const auto channels_at = [&](size_t axis) {
    const std::int64_t size = declared[axis].size.value_or(0);
    return size == 1 || size == 3 || size == 4 ? static_cast<size_t>(size) : 0;
  };
  if (rank >= 3) {
    const size_t first = channels_at(rank - 3);
    const size_t last = channels_at(rank - 1);
    if (first > 0) return Layout{declared, rank - 2, rank - 3, first};
    if (last > 0) return Layout{declared, rank - 3, rank - 1, last};
    if (rank > 3 && !declared[rank - 3].size) return Layout{declared, rank - 2, rank - 3, 3};
  }
  if (rank == 3 || (rank == 2 && declared[0].size > 1)) return Layout{declared, rank - 2};
  return std::nullopt;
}

std::int64_t scaled(std::int64_t side, double factor) {
  return static_cast<std::int64_t>(
      std::clamp(std::round(static_cast<double>(side) * factor), 1.0, 0x1p40));
}

double ratio(std::int64_t a, std::int64_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

/// Where the model fixes one side, the other keeps the photo's proportions.
ImageSize size_for(const Layout& layout, ImageSize own) {
  const std::optional<std::int64_t> height = layout.height();
  const std::optional<std::int64_t> width = layout.width();
  const double factor =
      height ? ratio(*height, own.height) : ratio(width.value_or(own.width), own.width);
  return {width.value_or(scaled(own.width, factor)), height.value_or(scaled(own.height, factor))};
}

/// The largest size with the proportions of `shape` that fits in `bounds`, times `share`.
ImageSize fitted(ImageSize shape, ImageSize bounds, double share = 1) {
  const double factor =
      share * std::min(ratio(bounds.width, shape.width), ratio(bounds.height, shape.height));
  return {scaled(shape.width, factor), scaled(shape.height, factor)};
}

Rectangle centred(ImageSize part, ImageSize whole) {
  return {(whole.width - part.width) / 2, (whole.height - part.height) / 2, part.width,
          part.height};
}

Placement place(ImageSize photo, const Layout& layout, const ImageOptions& options) {
  ImageSize input = options.size.value_or(size_for(layout, photo));
  require_modest(input);
  const ImageSize content = options.letterbox ? fitted(photo, input) : input;
  if (options.multiple) {
    // Margins can only be added, but a stretched side may also shrink.
    const std::int64_t step = *options.multiple;
    const auto rounded = [&](std::int64_t side) {
      return std::max(step, (side + (options.letterbox ? step - 1 : step / 2)) / step * step);
    };
    if (!layout.width()) input.width = rounded(content.width);
    if (!layout.height()) input.height = rounded(content.height);
  }
  return {photo, input, centred(options.crop ? fitted(input, photo, *options.crop) : photo, photo),
          centred(options.letterbox ? content : input, input)};
}

void require_fitting_options(const TensorDescription& input, const Layout& layout,
                             const ImageOptions& options) {
  const std::string type(name_of(input.type));
  if (byte_size(input.type, 2) <= 2 && input.type != ElementType::uint8)
    reject_contents(type + " cannot hold a pixel");
  if (!is_floating(input.type) && options.normalization != Normalization()) {
    reject_options("an input of " + type +
                   " takes pixels as they are, with no --scale, --mean or --std");
  }
  options.normalization.require_channels(layout.channels);
  if (options.bgr && layout.channels == 1) reject_options("--bgr does not apply to a grey input");
  if (options.crop && options.letterbox) reject_options("--crop excludes --letterbox");
  if (options.pad && !options.letterbox) reject_options("--pad needs --letterbox");
  if (options.multiple && layout.width() && layout.height())
    reject_options("--multiple does not apply to the fixed size " + declared_shape(input));
}

double mapped(double at, std::int64_t from_start, std::int64_t from_size, std::int64_t to_start,
              std::int64_t to_size) {
  return static_cast<double>(to_start) +
         (at - static_cast<double>(from_start)) * ratio(to_size, from_size);
}

}  // namespace

double Placement::photo_x(double input_x) const {
  return mapped(input_x, target.left, target.width, source.left, source.width);
}
double Placement::photo_y(double input_y) const {
  return mapped(input_y, target.top, target.height, source.top, source.height);
}
double Placement::input_x(double photo_x) const {
  return mapped(photo_x, source.left, source.width, target.left, target.width);
}
double Placement::input_y(double photo_y) const {
  return mapped(photo_y, source.top, source.height, target.top, target.height);
}

ImageInput image_input(const Image& photo, const TensorDescription& wanted,
                       const ImageOptions& options) {
  const std::optional<Layout> layout = layout_of(wanted.shape.value_or(std::vector<Dimension>(4)));
  if (!layout)
    reject_contents("the input's shape, " + declared_shape(wanted) + ", is not an image's");
  require_fitting_options(wanted, *layout, options);
  const size_t channels = layout->channels;
  const Placement placement = place(photo.size, *layout, options);
  Image image(placement.input, channels,
              static_cast<std::uint8_t>(options.pad.value_or(kDefaultPad)));
  resize_into(with_channels(photo, channels), placement.source, image, placement.target);

  Array array{wanted.name, wanted.type, std::vector<std::int64_t>(layout->declared.size(), 1),
              std::vector<float>(image.pixels.size())};
  array.shape[layout->rows] = image.size.height;
  array.shape[layout->rows + 1] = image.size.width;
  if (layout->channel_axis)
    array.shape[*layout->channel_axis] = static_cast<std::int64_t>(channels);

  const auto& [scale, means, deviations] = options.normalization;
  const size_t area = image.size.area();
  const bool is_channels_last = layout->channel_axis > layout->rows;
  const float divisor = is_floating(wanted.type) ? 255 / scale : 1;
  for (size_t channel = 0; channel < channels; ++channel) {
    const size_t source = options.bgr && channel < 3 ? 2 - channel : channel;
    const float mean = means[channel % means.size()];
    const float deviation = deviations[channel % deviations.size()];
    for (size_t i = 0; i < area; ++i) {
      array.values[is_channels_last ? i * channels + channel : channel * area + i] =
          (static_cast<float>(image.pixels[i * channels + source]) / divisor - mean) / deviation;
    }
  }
  return {std::move(array), placement};
}

std::optional<size_t> row_axis_of(const TensorDescription& input) {
  const std::optional<Layout> layout = input.shape ? layout_of(*input.shape) : std::nullopt;
  return layout ? std::optional(layout->rows) : std::nullopt;
}

bool is_image_input(const TensorDescription& input) {
  const std::optional<Layout> layout = input.shape ? layout_of(*input.shape) : std::nullopt;
  return layout && layout->channel_axis && (input.shape->size() > 3 || layout->channels == 3) &&
         layout->height().value_or(2) > 1 && layout->width().value_or(2) > 1;
}

std::optional<Placement> placement_of_tensor(std::span<const std::int64_t> shape) {
  std::vector<Dimension> declared;
  for (const std::int64_t size : shape) declared.push_back({size});
  const std::optional<Layout> layout = layout_of(declared);
  if (!layout || !is_image_input({"", ElementType::float32, declared})) return std::nullopt;
  const ImageSize size{shape[layout->rows + 1], shape[layout->rows]};
  return Placement{size, size, centred(size, size), centred(size, size)};
}

}  // namespace twinfer::media
