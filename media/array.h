#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/api/twinfer.h"

namespace twinfer::media {

/// A tensor's elements as floats. Unlike a Tensor it needs no runtime, so no page loads one for it.
struct Array {
  std::string name;
  ElementType type = ElementType::float32;  // That of the tensor.
  std::vector<std::int64_t> shape;
  std::vector<float> values;

  /// 1 for a scalar.
  [[nodiscard]] size_t last_size() const {
    return shape.empty() ? 1 : static_cast<size_t>(shape.back());
  }
  /// Such as `output "boxes" [1,100,4]`.
  [[nodiscard]] std::string title() const;
};

/// Such as `"boxes" [1,100,4], "scores" [1,100]`. A long list is cut short.
std::string list_of(std::span<const Array> arrays);

inline bool is_floating(ElementType type) {
  return type == ElementType::float32 || type == ElementType::float64 ||
         type == ElementType::float16 || type == ElementType::bfloat16;
}

/// An element is `(level * scale - mean) / deviation`, where a pixel's level is from 0 to 1, and a
/// sample's from -1 to 1. The lists have one number, or one for each channel.
struct Normalization {
  float scale = 1;
  std::vector<float> mean{0};
  std::vector<float> deviation{1};

  bool operator==(const Normalization&) const = default;
  /// Throws unless the lists suit this many channels.
  void require_channels(size_t channels) const;
};

/// The values that stand for black and white, or for the extremes of a sound.
struct Range {
  float low = 0;
  float high = 1;
};

/// Of the finite values. Both are 0 if there is none.
Range range_of(std::span<const float> values);

float sigmoid(float logit);

}  // namespace twinfer::media
