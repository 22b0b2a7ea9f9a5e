#pragma once

#include "engine/backends/cpu/conv/conv_layer.h"

namespace twinfer::engine {

/// A convolution's input as the rows of a matrix, each of which is read through a pointer for each
/// tap. In a first layer, a whole row of the kernel is one tap, in a copy with padded sides.
class ConvRows {
 public:
  ConvRows(const ConvSpec& spec, ShapeView input, size_t element_width, Scratch& scratch);

  [[nodiscard]] size_t count() const { return image_.out_pixels(); }
  [[nodiscard]] size_t taps() const { return taps_; }
  [[nodiscard]] size_t tap_depth() const { return tap_depth_; }

  /// The pixels to read: the input, or the copy, whose padding has this value in every byte.
  std::span<const std::byte> prepare(const TensorView& input, uint8_t padding_byte);

  /// Writes the pointers of `count` rows from `first` on. A tap outside the image gets `outside`.
  template <class Element>
  void locate(const Element* pixels, const Element* outside, size_t first, size_t count,
              const Element** pointers) const;

 private:
  ImageWindow image_;
  bool joins_rows_;
  size_t row_taps_;
  size_t taps_;
  size_t tap_depth_;
  size_t padding_;
  std::byte* padded_;
};

}  // namespace twinfer::engine
