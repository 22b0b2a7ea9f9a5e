#include "native/io/formats/image.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <cmath>

#include "native/io/elements.h"
#include "native/io/file.h"
#include "native/io/formats/exif.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

constexpr std::int64_t kMostPixels = 1 << 27;

/// Where an input has an image's axes.
struct Layout {
  std::vector<Dimension> declared;
  size_t rows = 0;  // The columns are next.
  std::optional<size_t> channel_axis;
  int channels = 1;
};

Layout layout_of(const TensorDescription& input) {
  const std::vector<Dimension> declared = input.shape.value_or(std::vector<Dimension>(4));
  const size_t rank = declared.size();
  const auto channels_at = [&](size_t axis) {
    const std::int64_t size = declared[axis].size.value_or(0);
    return size == 1 || size == 3 || size == 4 ? static_cast<int>(size) : 0;
  };
  if (rank >= 3) {
    const int first = channels_at(rank - 3);
    const int last = channels_at(rank - 1);
    if (first > 0) return {declared, rank - 2, rank - 3, first};
    if (last > 0) return {declared, rank - 3, rank - 1, last};
    if (rank > 3 && !declared[rank - 3].size) return {declared, rank - 2, rank - 3, 3};
  }
  if (rank == 3 || (rank == 2 && declared[0].size > 1)) return {declared, rank - 2};
  reject_contents("the input's shape, " + declared_shape(input) + ", is not an image's");
}

void require_modest(ImageSize size) {
  if (size.width < 1 || size.height < 1 || size.width > kLongestImageSide ||
      size.height > kLongestImageSide || size.width * size.height > kMostPixels) {
    throw Error(ErrorCode::limit_exceeded,
                "an image may have from 1 to " + std::to_string(kLongestImageSide) +
                    " pixels on a side and " + std::to_string(kMostPixels) + " in all, not " +
                    std::to_string(size.width) + "x" + std::to_string(size.height));
  }
}

std::int64_t scaled(std::int64_t side, double factor) {
  return static_cast<std::int64_t>(
      std::clamp(std::round(static_cast<double>(side) * factor), 1.0, 0x1p62));
}

double ratio(std::int64_t a, std::int64_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

/// Where the model fixes one side, the other keeps the image's proportions.
ImageSize size_for(const Layout& layout, ImageSize own) {
  const std::optional<std::int64_t> height = layout.declared[layout.rows].size;
  const std::optional<std::int64_t> width = layout.declared[layout.rows + 1].size;
  const double factor =
      height ? ratio(*height, own.height) : ratio(width.value_or(own.width), own.width);
  return {width.value_or(scaled(own.width, factor)), height.value_or(scaled(own.height, factor))};
}

struct Decoded {
  ImageSize size;
  std::shared_ptr<stbi_uc[]> pixels;
};

Decoded decode(std::string_view bytes, int channels) {
  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto length = static_cast<int>(bytes.size());
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(data, length, &width, &height, nullptr) != 0)
    require_modest({width, height});
  stbi_uc* pixels = stbi_load_from_memory(data, length, &width, &height, nullptr, channels);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    reject_contents(std::string("the image cannot be decoded: ") +
                    (reason ? reason : "it is damaged"));
  }
  return {{width, height}, {pixels, stbi_image_free}};
}

Decoded upright(const Decoded& image, int channels, Orientation orientation) {
  if (orientation == Orientation()) return image;
  const auto [width, height] =
      orientation.transposes ? ImageSize{image.size.height, image.size.width} : image.size;
  Decoded turned{{width, height},
                 std::make_shared<stbi_uc[]>(static_cast<size_t>(width * height * channels))};
  stbi_uc* to = turned.pixels.get();
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      std::int64_t row = orientation.mirrors_down ? height - 1 - y : y;
      std::int64_t column = orientation.mirrors_across ? width - 1 - x : x;
      if (orientation.transposes) std::swap(row, column);
      to = std::copy_n(&image.pixels[(row * image.size.width + column) * channels], channels, to);
    }
  }
  return turned;
}

/// Bilinear, and smoothed when it shrinks.
std::vector<stbi_uc> resize(const Decoded& image, int channels, ImageSize size,
                            std::optional<double> crop) {
  ImageSize part = image.size;
  if (crop) {
    const double factor =
        *crop * std::min(ratio(part.width, size.width), ratio(part.height, size.height));
    part = {scaled(size.width, factor), scaled(size.height, factor)};
  }
  const std::int64_t stride = image.size.width * channels;
  const stbi_uc* corner = image.pixels.get() + (image.size.height - part.height) / 2 * stride +
                          (image.size.width - part.width) / 2 * channels;
  std::vector<stbi_uc> pixels(static_cast<size_t>(size.width * size.height * channels));
  if (stbir_resize_uint8_generic(
          corner, static_cast<int>(part.width), static_cast<int>(part.height),
          static_cast<int>(stride), pixels.data(), static_cast<int>(size.width),
          static_cast<int>(size.height), 0, channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
          STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::bad_alloc();
  }
  return pixels;
}

void require_fitting_options(const TensorDescription& input, size_t channels,
                             const ImageOptions& options) {
  const std::string type(name_of(input.type));
  if (byte_size(input.type, 2) <= 2 && input.type != ElementType::uint8)
    reject_contents(type + " cannot hold a pixel");
  const ImageOptions plain;
  if (!is_floating(input.type) && (options.scale != plain.scale || options.mean != plain.mean ||
                                   options.deviation != plain.deviation)) {
    throw Error(ErrorCode::invalid_argument, "an input of " + type +
                                                 " takes pixels as they are, with no --scale, "
                                                 "--mean or --std");
  }
  for (const size_t count : {options.mean.size(), options.deviation.size()}) {
    if (count == 1 || count == channels) continue;
    throw Error(ErrorCode::invalid_argument,
                "--mean and --std take one number, or one for each channel; the input has " +
                    counted(channels, "channel"));
  }
}

}  // namespace

Tensor read_image(const Runtime& runtime, std::string_view bytes, const TensorDescription& wanted,
                  const ImageOptions& options) {
  const Layout layout = layout_of(wanted);
  const auto channels = static_cast<size_t>(layout.channels);
  require_fitting_options(wanted, channels, options);
  const Decoded image =
      upright(decode(bytes, layout.channels), layout.channels, exif_orientation(bytes));
  const ImageSize size = options.size.value_or(size_for(layout, image.size));
  require_modest(size);
  const std::vector<stbi_uc> pixels = resize(image, layout.channels, size, options.crop);

  std::vector<std::int64_t> shape(layout.declared.size(), 1);
  shape[layout.rows] = size.height;
  shape[layout.rows + 1] = size.width;
  if (layout.channel_axis) shape[*layout.channel_axis] = layout.channels;
  Tensor tensor = runtime.create_tensor(ElementType::float32, shape);
  const std::span<float> elements = elements_of<float>(tensor);

  const size_t area = pixels.size() / channels;
  const bool is_channels_last = layout.channel_axis > layout.rows;
  const float divisor = is_floating(wanted.type) ? 255 / options.scale : 1;
  for (size_t channel = 0; channel < channels; ++channel) {
    const size_t source = options.bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
    const float mean = options.mean[channel % options.mean.size()];
    const float deviation = options.deviation[channel % options.deviation.size()];
    for (size_t i = 0; i < area; ++i) {
      elements[is_channels_last ? i * channels + channel : channel * area + i] =
          (static_cast<float>(pixels[i * channels + source]) / divisor - mean) / deviation;
    }
  }
  return experimental::cast(runtime, tensor, wanted.type);
}

}  // namespace twinfer::cli
