// Conv.
#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

Dims conv_shape(const Attributes& attributes, const Dims& input, const Dims& weights) {
  require_grouped_weights(input, weights, attributes.integer("group", 1), false);
  Dims shape{input[0], weights[0]};
  shape.resize(input.size(), Dim::unknown());
  const auto kernel = kernel_of(attributes, weights);
  if (!kernel) return shape;
  const Window window(attributes, *kernel);
  for (size_t i = 0; i < window.rank(); ++i) shape[i + 2] = window.output_size(i, input[i + 2]);
  return shape;
}

namespace {

void conv_rule(const Inference& node) {
  if (!node.inputs[1]->shape) return;
  const Dims& weights = node.shape(1);
  const Dims input = node.inputs[0]->shape.value_or(Dims(weights.size(), Dim::unknown()));
  node.set_shape(conv_shape(node.attributes, input, weights));
  require_shape(node, 2, {weights[0]}, "the bias");
}

void conv(const Invocation& call) {
  const Tensor input = call.widened(0);
  const Tensor weights = call.widened(1);
  const Tensor bias = call.widened(2);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);

  const ShapeView input_space = call.inputs[0].shape.subspan(2);
  const ShapeView kernel_space = call.inputs[1].shape.subspan(2);
  const ShapeView output_space = call.output().shape.subspan(2);
  const size_t input_size = element_count(input_space);
  const size_t kernel_size = element_count(kernel_space);
  const size_t output_size = element_count(output_space);
  const auto filters = static_cast<size_t>(weights.shape()[0]);
  const auto group_channels = static_cast<size_t>(weights.shape()[1]);
  const size_t group_filters = filters / static_cast<size_t>(call.attributes.integer("group", 1));
  const size_t planes = result.size() / output_size;

  auto* out = result.as<double>();
  Window(call.attributes, kernel_space)
      .slide(input_space, output_space, call.allocator, [&](auto taps, double) {
        for (size_t plane = 0; plane < planes; ++plane) {
          const size_t filter = plane % filters;
          count_work(group_channels * taps.size());
          const double* x =
              input.as<double>() + plane / group_filters * group_channels * input_size;
          const double* w = weights.as<double>() + filter * group_channels * kernel_size;
          double sum = bias ? bias.as<double>()[filter] : 0;
          for (size_t channel = 0; channel < group_channels; ++channel) {
            for (const Window::Tap& tap : taps) {
              sum += x[channel * input_size + tap.input] * w[channel * kernel_size + tap.kernel];
            }
          }
          out[plane * output_size] = sum;
        }
        ++out;
      });
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Conv", "auto_pad dilations group kernel_shape pads strides"},
     2,
     3,
     all_floating,
     conv_rule,
     conv,
     Operator::kAnyRank},
});

}  // namespace

std::span<const Operator> conv_operators() { return kOperators; }

}  // namespace twinfer::engine
