// PNG and JPEG files as a model's input. The result has the same bits on every target.
#pragma once

#include "engine/api/twinfer.h"

namespace twinfer::cli {

inline constexpr std::int64_t kLongestImageSide = 1 << 16;

struct ImageSize {
  std::int64_t width = 0;
  std::int64_t height = 0;
};

struct ImageOptions {
  /// Without it, the size that the model fixes, or else the image's own.
  std::optional<ImageSize> size;
  /// Takes this share of the largest centred part that has the proportions of the result. Without
  /// it, the whole image is stretched.
  std::optional<double> crop;
  bool bgr = false;

  // An element is `(pixel / 255 * scale - mean) / deviation`. The lists have one number, or one for
  // each channel.
  float scale = 1;
  std::vector<float> mean{0};
  std::vector<float> deviation{1};
};

/// Takes the number of channels and their place from the shape of `wanted`. An input of integers
/// gets the pixels themselves.
Tensor read_image(const Runtime& runtime, std::string_view bytes, const TensorDescription& wanted,
                  const ImageOptions& options);

}  // namespace twinfer::cli
