#pragma once

#include "engine/backends/cpu/conv/image_window.h"
#include "engine/backends/cpu/gemm/affine_layer.h"

namespace twinfer::engine {

/// What the file fixes about a convolution. The algorithm is chosen from this alone.
struct ConvSpec {
  explicit ConvSpec(const Node& node)
      : weights(settled_shape(node.inputs[affine::kWeights]->info)),
        window(node.attributes, ShapeView(weights).subspan(2)),
        groups(static_cast<size_t>(node.attributes.integer("group", 1))),
        filters(static_cast<size_t>(weights[0])),
        group_channels(static_cast<size_t>(weights[1])),
        taps(element_count(ShapeView(weights).subspan(2))) {}

  [[nodiscard]] bool is_depthwise() const { return group_channels == 1 && filters == groups; }

  Shape weights;
  Window window;
  size_t groups;
  size_t filters;
  size_t group_channels;
  size_t taps;
};

/// In one image of a channels-last batch, if the file fixes them.
inline std::optional<int64_t> known_pixels(const Value& images) {
  if (!images.info.shape) return std::nullopt;
  const Dim pixels =
      product(std::span(*images.info.shape).subspan(1, images.info.shape->size() - 2));
  return pixels.is_constant() ? std::optional(pixels.value()) : std::nullopt;
}

class ConvLayer : public AffineLayer {
 protected:
  ConvLayer(const Node& node, const Cpu& cpu, const ConvSpec& spec)
      : AffineLayer(node, cpu, spec.filters), spec_(spec) {}

  [[nodiscard]] const ConvSpec& spec() const { return spec_; }

 private:
  [[nodiscard]] Shape product_shape(ShapeView input) const final {
    Shape shape = input;
    for (size_t axis = 0; axis < spec_.window.rank(); ++axis) {
      shape[axis + 1] = spec_.window.output_size(axis, input[axis + 1]).value();
    }
    shape.back() = spec_.weights[0];
    return shape;
  }

  ConvSpec spec_;
};

}  // namespace twinfer::engine
