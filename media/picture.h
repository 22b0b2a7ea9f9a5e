// An output as a picture: an image, a mask, a map of classes or of depth.
#pragma once

#include <array>

#include "media/image_input.h"

namespace twinfer::media {

enum class PictureKind { image, mask, classes, depth };
inline constexpr std::array kPictureKindNames{"image", "mask", "classes", "depth"};

struct PictureOptions {
  /// Needed unless `evident_picture_kind` gives one.
  std::optional<PictureKind> kind;
  /// Without it, an image is in the units of the input, a mask goes from 0 to 1 or holds logits,
  /// and a depth map spans its own values.
  std::optional<Range> range;
  /// How the input was made.
  ImageOptions input;
};

/// Whether it has rows and columns, in a batch of one, and perhaps channels before or after them.
bool may_be_picture(const Array& output);

/// Three channels are an image, more than four are classes, as are wide integers, and bools a mask.
std::optional<PictureKind> evident_picture_kind(const Array& output,
                                                const std::optional<Placement>& placement);

/// An image keeps its own resolution, without a letterbox's margins. The other kinds line up with
/// the photo, if there is one.
Image picture_of(const Array& output, const std::optional<Placement>& placement,
                 const PictureOptions& options);

/// The photo in RGB, with the picture over it.
Image picture_over(const Image& photo, const Array& output, const Placement& placement,
                   const PictureOptions& options);

}  // namespace twinfer::media
