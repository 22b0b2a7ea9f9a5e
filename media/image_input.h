// A photo as a model's input. The result has the same bits on every target.
#pragma once

#include <optional>

#include "media/array.h"
#include "media/image.h"

namespace twinfer::media {

struct ImageOptions {
  /// Without it, the size that the model fixes, or else the photo's own.
  std::optional<ImageSize> size;
  /// Takes this share of the largest centred part that has the proportions of the result. Without
  /// this or `letterbox`, the whole photo is stretched.
  std::optional<double> crop;
  /// Keeps the whole photo and its proportions, between margins.
  bool letterbox = false;
  /// The margins' level. The default is the grey that YOLO is trained with.
  std::optional<int> pad;
  /// Each side that the model leaves free becomes a multiple of this.
  std::optional<int> multiple;
  bool bgr = false;
  Normalization normalization;
};

/// Which part of a photo became which part of an input.
struct Placement {
  ImageSize photo;
  ImageSize input;
  Rectangle source;  // In the photo.
  Rectangle target;  // In the input.

  // From a place in one to the same place in the other. A pixel's centre is at a half.
  [[nodiscard]] double photo_x(double input_x) const;
  [[nodiscard]] double photo_y(double input_y) const;
  [[nodiscard]] double input_x(double photo_x) const;
  [[nodiscard]] double input_y(double photo_y) const;
};

struct ImageInput {
  Array array;
  Placement placement;
};

/// Takes the number of channels and their place from the shape of `wanted`. An input of integers
/// gets the pixels themselves.
ImageInput image_input(const Image& photo, const TensorDescription& wanted,
                       const ImageOptions& options);

/// The axis that would get a photo's rows. The columns are next.
std::optional<size_t> row_axis_of(const TensorDescription& input);

/// Whether the shape leaves no doubt that this input is an image.
bool is_image_input(const TensorDescription& input);

/// For an input that came as a tensor, and so is its own photo. Empty unless it looks like one.
std::optional<Placement> placement_of_tensor(std::span<const std::int64_t> shape);

}  // namespace twinfer::media
