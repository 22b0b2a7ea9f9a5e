// ConvTranspose. Each input element adds a scaled copy of the kernel to the output.
#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

Dims conv_transpose_shape(const Attributes& attributes, const Dims& input, const Dims& weights) {
  const int64_t groups = attributes.integer("group", 1);
  require_grouped_weights(input, weights, groups, true);
  Dims shape{input[0], weights[1] * groups};
  shape.resize(input.size(), Dim::unknown());
  const auto kernel = kernel_of(attributes, weights);
  if (!kernel) return shape;
  const TransposedWindow window(attributes, *kernel);
  for (size_t i = 0; i < kernel->size(); ++i) shape[i + 2] = window.output_size(i, input[i + 2]);
  return shape;
}

namespace {

void conv_transpose_rule(const Inference& node) {
  if (!node.inputs[1]->shape) return;
  const Dims& weights = node.shape(1);
  const Dims input = node.inputs[0]->shape.value_or(Dims(weights.size(), Dim::unknown()));
  const Dims shape = conv_transpose_shape(node.attributes, input, weights);
  require_shape(node, 2, {shape[1]}, "the bias");
  node.set_shape(shape);
}

void conv_transpose(const Invocation& call) {
  const Tensor input = call.widened(0);
  const Tensor weights = call.widened(1);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);

  const ShapeView input_space = call.inputs[0].shape.subspan(2);
  const ShapeView kernel_space = call.inputs[1].shape.subspan(2);
  const ShapeView output_space = call.output().shape.subspan(2);
  const size_t input_size = element_count(input_space);
  const size_t kernel_size = element_count(kernel_space);
  const size_t output_size = element_count(output_space);
  const auto filters = static_cast<size_t>(result.shape()[1]);
  const auto channels = static_cast<size_t>(weights.shape()[0]);
  const auto group_filters = static_cast<size_t>(weights.shape()[1]);
  const size_t group_channels = channels / (filters / group_filters);

  for (size_t plane = 0; plane < result.size() / output_size; ++plane) {
    const double bias = call.input(2) ? element_at<double>(call.inputs[2], plane % filters) : 0;
    std::fill_n(result.as<double>() + plane * output_size, output_size, bias);
  }
  if (input.size() == 0) return convert(result.view(), call.output());

  const double* x = input.as<double>();
  const Window window = TransposedWindow(call.attributes, kernel_space).over_output(input_space);
  window.slide(output_space, input_space, call.allocator, [&](auto taps, double) {
    for (size_t plane = 0, planes = input.size() / input_size; plane < planes; ++plane) {
      count_work(group_filters * taps.size());
      const double* w = weights.as<double>() + plane % channels * group_filters * kernel_size;
      double* out = result.as<double>() + plane / group_channels * group_filters * output_size;
      for (size_t filter = 0; filter < group_filters; ++filter) {
        for (const Window::Tap& tap : taps) {
          out[filter * output_size + tap.input] +=
              x[plane * input_size] * w[filter * kernel_size + tap.kernel];
        }
      }
    }
    ++x;
  });
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"ConvTranspose",
      "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
     2,
     3,
     all_floating,
     conv_transpose_rule,
     conv_transpose,
     Operator::kAnyRank},
});

}  // namespace

std::span<const Operator> conv_transpose_operators() { return kOperators; }

}  // namespace twinfer::engine
