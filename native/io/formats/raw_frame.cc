#include "native/io/formats/raw_frame.h"

#include <algorithm>
#include <array>

namespace twinfer::cli {
namespace {

size_t halved(std::int64_t side) { return static_cast<size_t>((side + 1) / 2); }

/// Where a pixel's Y, U and V are.
std::array<size_t, 3> yuv_places(RawFormat format, media::ImageSize size, size_t x, size_t y) {
  const size_t pairs = halved(size.width);
  if (format == RawFormat::yuyv422) {
    const size_t pair = 4 * (y * pairs + x / 2);
    return {pair + x % 2 * 2, pair + 1, pair + 3};
  }
  const size_t luma = y * static_cast<size_t>(size.width) + x;
  const size_t block = y / 2 * pairs + x / 2;
  if (format == RawFormat::nv12)
    return {luma, size.area() + 2 * block, size.area() + 2 * block + 1};
  return {luma, size.area() + block, size.area() + pairs * halved(size.height) + block};
}

/// In steps of 2 to the -16.
void convert_from_yuv(int y, int u, int v, std::uint8_t* rgb) {
  const int luma = 76309 * (y - 16) + (1 << 15);
  const auto level = [](int sum) {
    return static_cast<std::uint8_t>(std::clamp(sum >> 16, 0, 255));
  };
  rgb[0] = level(luma + 104597 * (v - 128));
  rgb[1] = level(luma - 25675 * (u - 128) - 53279 * (v - 128));
  rgb[2] = level(luma + 132201 * (u - 128));
}

size_t channels_in(RawFormat format) {
  return format == RawFormat::gray ? 1 : format == RawFormat::rgba ? 4 : 3;
}

}  // namespace

size_t frame_bytes(RawFormat format, media::ImageSize size) {
  if (format == RawFormat::yuyv422)
    return 4 * halved(size.width) * static_cast<size_t>(size.height);
  if (format >= RawFormat::yuv420p)
    return size.area() + 2 * halved(size.width) * halved(size.height);
  return size.area() * channels_in(format);
}

media::Image decode_frame(std::string_view bytes, RawFormat format, media::ImageSize size) {
  media::Image image(size, channels_in(format));
  if (format < RawFormat::yuv420p) {
    std::ranges::copy(bytes, image.pixels.begin());
    for (size_t at = 0; format == RawFormat::bgr24 && at < image.pixels.size(); at += 3)
      std::swap(image.pixels[at], image.pixels[at + 2]);
    return image;
  }
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(bytes[at]); };
  for (std::int64_t row = 0; row < size.height; ++row) {
    for (std::int64_t column = 0; column < size.width; ++column) {
      const auto [y, u, v] =
          yuv_places(format, size, static_cast<size_t>(column), static_cast<size_t>(row));
      convert_from_yuv(byte(y), byte(u), byte(v), image.at(column, row));
    }
  }
  return image;
}

}  // namespace twinfer::cli
