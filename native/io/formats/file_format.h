#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace twinfer::cli {

enum class Medium { tensors, image, recording, video, document };

struct FileFormat {
  std::string_view name;
  Medium medium;
  bool is_readable = false;
};

inline constexpr size_t kSignatureBytes = 16;
inline constexpr const char* kReadableFormats =
    ".npy, .npz, .pb, JSON, PNG, JPEG, WebP, BMP, WAV or FLAC";

/// Of a photo, a recording or the like, by its first bytes. Tensor files are not among them.
std::optional<FileFormat> format_of(std::string_view start);

/// Says what the format is, and what to convert it to.
std::string refusal_of(const FileFormat& format);

}  // namespace twinfer::cli
