#include "media/image.h"

#include <stb_image_resize.h>

#include <new>
#include <string>

#include "engine/api/twinfer.h"

namespace twinfer::media {

void require_modest(ImageSize size) {
  constexpr std::int64_t kMostPixels = 1 << 27;
  if (size.width < 1 || size.height < 1 || size.width > kLongestImageSide ||
      size.height > kLongestImageSide || size.width * size.height > kMostPixels) {
    throw Error(ErrorCode::limit_exceeded,
                "an image may have from 1 to " + std::to_string(kLongestImageSide) +
                    " pixels on a side and " + std::to_string(kMostPixels) + " in all, not " +
                    std::to_string(size.width) + "x" + std::to_string(size.height));
  }
}

Image::Image(ImageSize sides, size_t channel_count, std::uint8_t level)
    : size(sides), channels(channel_count) {
  require_modest(size);
  pixels.assign(size.area() * channels, level);
}

Image with_channels(const Image& image, size_t channels) {
  if (channels == image.channels) return image;
  Image result(image.size, channels, 255);
  const size_t step = image.channels == 1 ? 0 : 1;
  for (size_t i = 0; i < image.size.area(); ++i) {
    const std::uint8_t* from = &image.pixels[i * image.channels];
    std::uint8_t* to = &result.pixels[i * channels];
    if (channels == 1) {
      *to = static_cast<std::uint8_t>(
          (from[0] * 19595 + from[1] * 38470 + from[2] * 7471 + 0x8000) >> 16);
    } else {
      for (size_t channel = 0; channel < 3; ++channel) to[channel] = from[channel * step];
    }
  }
  return result;
}

void resize_into(const Image& source, Rectangle from, Image& target, Rectangle to) {
  const auto channels = static_cast<int>(source.channels);
  if (stbir_resize_uint8_generic(
          source.at(from.left, from.top), static_cast<int>(from.width),
          static_cast<int>(from.height), static_cast<int>(source.size.width) * channels,
          target.at(to.left, to.top), static_cast<int>(to.width), static_cast<int>(to.height),
          static_cast<int>(target.size.width) * channels, channels, STBIR_ALPHA_CHANNEL_NONE, 0,
          STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::bad_alloc();
  }
}

}  // namespace twinfer::media
