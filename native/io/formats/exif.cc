#include "native/io/formats/exif.h"

#include <algorithm>
#include <array>

namespace twinfer::cli {
namespace {

/// Swap rows with columns, and then mirror.
struct Orientation {
  bool transposes = false;
  bool mirrors_across = false;
  bool mirrors_down = false;

  bool operator==(const Orientation&) const = default;
};

/// For the tag's values, from 1.
constexpr std::array<Orientation, 8> kOrientations{{{false, false, false},
                                                    {false, true, false},
                                                    {false, true, true},
                                                    {false, false, true},
                                                    {true, false, false},
                                                    {true, true, false},
                                                    {true, true, true},
                                                    {true, false, true}}};

/// Zero past the end.
size_t number_at(std::string_view bytes, size_t at, size_t width, bool is_big_endian) {
  size_t number = 0;
  for (size_t i = 0; i < width && at + width <= bytes.size(); ++i)
    number =
        number << 8 | static_cast<unsigned char>(bytes[at + (is_big_endian ? i : width - 1 - i)]);
  return number;
}

Orientation orientation_in_tiff(std::string_view tiff) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](size_t at, size_t width) {
    return number_at(tiff, at, width, tiff.starts_with("MM"));
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    const size_t place = number(entry + 8, 2) - 1;
    if (number(entry, 2) == kOrientationTag && place < kOrientations.size())
      return kOrientations[place];
  }
  return {};
}

}  // namespace

media::Image turned_upright(media::Image image, std::string_view exif) {
  if (exif.starts_with(kExifHeader)) exif.remove_prefix(kExifHeader.size());
  const Orientation orientation = orientation_in_tiff(exif);
  if (orientation == Orientation()) return image;
  const auto [width, height] =
      orientation.transposes ? media::ImageSize{image.size.height, image.size.width} : image.size;
  media::Image turned({width, height}, image.channels);
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      std::int64_t row = orientation.mirrors_down ? height - 1 - y : y;
      std::int64_t column = orientation.mirrors_across ? width - 1 - x : x;
      if (orientation.transposes) std::swap(row, column);
      std::copy_n(image.at(column, row), image.channels, turned.at(x, y));
    }
  }
  return turned;
}

}  // namespace twinfer::cli
