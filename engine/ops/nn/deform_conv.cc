// DeformConv: a convolution whose taps are each moved, and scaled, at every output position.
#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/rules.h"
#include "engine/ops/vision/interpolation.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kImage, kWeights, kOffsets, kBias, kMask };

void deform_conv_shape(const Inference& node) {
  const Dims& weights = node.shape(kWeights);
  Dims shape = conv_shape(node.attributes, node.shape(kImage), weights);
  node.set_shape(shape);
  require_shape(node, kBias, {weights[0]}, "the bias");

  const int64_t groups = node.attributes.integer("offset_group", 1);
  const Dim& channels = node.shape(kImage)[1];
  if (groups < 1 || groups > kMaxWindow ||
      (channels.is_constant() && channels.value() % groups != 0)) {
    reject({"offset_group ", groups, " does not divide the channels of ",
            to_text(node.shape(kImage))});
  }
  shape[1] = product(std::span(weights).subspan(2)) * groups;
  require_shape(node, kMask, shape, "the mask");
  shape[1] = shape[1] * (std::ssize(shape) - 2);
  require_shape(node, kOffsets, shape, "the offset");
}

/// Reads the moved taps of one output position.
class PatchReader {
 public:
  explicit PatchReader(const Invocation& call)
      : image_(call.widened(kImage)),
        offsets_(call.widened(kOffsets)),
        mask_(call.widened(kMask)),
        space_(call.inputs[kImage].shape.subspan(2)),
        kernel_(call.inputs[kWeights].shape.subspan(2)),
        output_space_(call.output().shape.subspan(2)),
        window_(call.attributes, kernel_),
        groups_(static_cast<size_t>(call.attributes.integer("offset_group", 1))) {}

  /// Writes [channels, taps].
  void read(size_t image, size_t position, double* patch) {
    const size_t taps = element_count(kernel_);
    const size_t positions = element_count(output_space_);
    const size_t plane_size = element_count(space_);
    const auto channels = static_cast<size_t>(image_.shape()[1]);
    const size_t group_channels = channels / groups_;
    for (size_t group = 0; group < groups_; ++group) {
      for (size_t tap = 0; tap < taps; ++tap) {
        const size_t row = (image * groups_ + group) * taps + tap;
        place(position, tap, offsets_.as<double>() + row * space_.size() * positions + position);
        const double scale = mask_ ? mask_.as<double>()[row * positions + position] : 1;
        for (size_t i = group * group_channels; i < (group + 1) * group_channels; ++i) {
          patch[i * taps + tap] =
              scale * stencil_.read(image_.as<double>() + (image * channels + i) * plane_size);
        }
      }
    }
  }

 private:
  void place(size_t position, size_t tap, const double* offsets) {
    const auto coordinate = [](size_t index, ShapeView shape, size_t axis) {
      return static_cast<int64_t>(index / element_count(shape.subspan(axis + 1))) % shape[axis];
    };
    stencil_.clear();
    for (size_t axis = 0; axis < space_.size(); ++axis) {
      const WindowAxis window = window_.placed(axis, space_[axis]);
      const int64_t unmoved = window.origin(coordinate(position, output_space_, axis)) +
                              coordinate(tap, kernel_, axis) * window.dilation;
      stencil_.add_axis(static_cast<double>(unmoved) + offsets[axis * element_count(output_space_)],
                        space_[axis], {Filter::kLinear}, Border::zeros);
    }
  }

  Tensor image_;
  Tensor offsets_;
  Tensor mask_;
  ShapeView space_;
  ShapeView kernel_;
  ShapeView output_space_;
  Window window_;
  size_t groups_;
  Stencil stencil_;
};

void deform_conv(const Invocation& call) {
  const Tensor weights = call.widened(kWeights);
  const Tensor bias = call.widened(kBias);
  const AxisSplit split(call.output().shape, 1, 2);
  const int64_t groups = call.attributes.integer("group", 1);
  const size_t group_filters = split.length / static_cast<size_t>(groups);
  const size_t depth = weights.size() / split.length;
  const Tensor patch(call.allocator, ElementType::float64,
                     Shape{groups, static_cast<int64_t>(depth)});

  PatchReader reader(call);
  for (size_t image = 0; image < split.outer; ++image) {
    for (size_t position = 0; position < split.inner; ++position) {
      count_work(weights.size());
      if (depth > 0) reader.read(image, position, patch.as<double>());
      for (size_t filter = 0; filter < split.length; ++filter) {
        const double* x = patch.as<double>() + filter / group_filters * depth;
        const double* w = weights.as<double>() + filter * depth;
        double sum = bias ? bias.as<double>()[filter] : 0;
        for (size_t i = 0; i < depth; ++i) sum += x[i] * w[i];
        write_elements(&sum, 1, call.output(),
                       (image * split.length + filter) * split.inner + position);
      }
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"DeformConv", "dilations group kernel_shape offset_group pads strides"},
     3,
     5,
     all_floating,
     deform_conv_shape,
     deform_conv},
});

}  // namespace

std::span<const Operator> deform_conv_operators() { return kOperators; }

}  // namespace twinfer::engine
