// Video frames with no header, as ffmpeg and cameras write them to a pipe.
#pragma once

#include <string_view>

#include "media/image.h"

namespace twinfer::cli {

/// By ffmpeg's names. The first two are sound.
enum class RawFormat { s16le, f32le, rgb24, bgr24, rgba, gray, yuv420p, nv12, yuyv422 };

size_t frame_bytes(RawFormat format, media::ImageSize size);

/// YUV is taken as BT.601, with levels from 16 to 235.
media::Image decode_frame(std::string_view bytes, RawFormat format, media::ImageSize size);

}  // namespace twinfer::cli
