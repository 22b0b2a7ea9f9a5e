#include "native/io/formats/exif.h"

#include <array>

namespace twinfer::cli {
namespace {

using namespace std::string_view_literals;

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
size_t number_at(std::string_view bytes, size_t at, size_t width, bool is_big_endian = true) {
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

Orientation exif_orientation(std::string_view file) {
  constexpr size_t kFirstSegment = 0xFFC0;
  constexpr size_t kStartOfScan = 0xFFDA;
  constexpr size_t kApplication1 = 0xFFE1;
  constexpr std::string_view kExif = "Exif\0\0"sv;
  for (size_t at = 2; at + 4 <= file.size(); at += 2 + number_at(file, at + 2, 2)) {
    const size_t marker = number_at(file, at, 2);
    if (marker < kFirstSegment || marker == kStartOfScan) break;
    const std::string_view contents = file.substr(at + 4, number_at(file, at + 2, 2) - 2);
    if (marker == kApplication1 && contents.starts_with(kExif))
      return orientation_in_tiff(contents.substr(kExif.size()));
  }
  return {};
}

}  // namespace twinfer::cli
