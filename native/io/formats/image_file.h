// Photos in files. Each decoder gives the same pixels on every machine, and refuses a damaged file.
#pragma once

#include <string>
#include <string_view>

#include "media/image.h"

namespace twinfer::cli {

// Each gives RGBA, turned as the file's EXIF data says. Of an animation, it is the first frame.
media::Image decode_png(std::string_view bytes);
media::Image decode_jpeg(std::string_view bytes);
media::Image decode_webp(std::string_view bytes);
media::Image decode_bmp(std::string_view bytes);

std::string encode_png(const media::Image& image);

}  // namespace twinfer::cli
