#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace twinfer::media {

inline constexpr std::int64_t kLongestImageSide = 1 << 16;

struct ImageSize {
  std::int64_t width = 0;
  std::int64_t height = 0;

  [[nodiscard]] std::size_t area() const { return static_cast<std::size_t>(width * height); }
};

struct Rectangle {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
};

/// Throws an Error with ErrorCode::limit_exceeded if no image may have this size.
void require_modest(ImageSize size);

/// Rows of pixels with 8 bits a channel: grey, RGB or RGBA.
struct Image {
  /// Throws if it is too large.
  Image(ImageSize sides, std::size_t channel_count, std::uint8_t level = 0);

  [[nodiscard]] std::uint8_t* at(std::int64_t x, std::int64_t y) {
    return &pixels[static_cast<std::size_t>(y * size.width + x) * channels];
  }
  [[nodiscard]] const std::uint8_t* at(std::int64_t x, std::int64_t y) const {
    return &pixels[static_cast<std::size_t>(y * size.width + x) * channels];
  }

  ImageSize size;
  std::size_t channels;
  std::vector<std::uint8_t> pixels;
};

/// Grey is BT.601's brightness. Alpha is dropped, or added as opaque.
Image with_channels(const Image& image, std::size_t channels);

/// Bilinear, and smoothed when it shrinks. The images have the same channels.
void resize_into(const Image& source, Rectangle from, Image& target, Rectangle to);

}  // namespace twinfer::media
