#pragma once

#include <string_view>

namespace twinfer::cli {

/// How a camera says to show its pixels: swap rows with columns, and then mirror.
struct Orientation {
  bool transposes = false;
  bool mirrors_across = false;
  bool mirrors_down = false;

  bool operator==(const Orientation&) const = default;
};

/// Upright for a file that is not JPEG, or does not say, or whose EXIF data is damaged.
Orientation exif_orientation(std::string_view file);

}  // namespace twinfer::cli
