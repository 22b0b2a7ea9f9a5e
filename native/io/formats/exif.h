#pragma once

#include <string_view>

#include "media/image.h"

namespace twinfer::cli {

/// The image as a camera says to show it. Damaged EXIF data, or none, leaves it as it is.
media::Image turned_upright(media::Image image, std::string_view exif);

/// What a JPEG's segment has before its EXIF data. Some programs put it in other formats too.
inline constexpr std::string_view kExifHeader{"Exif\0\0", 6};

}  // namespace twinfer::cli
