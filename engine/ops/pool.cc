// Maximum and average pooling, over a window or a whole image.
#include <limits>

#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"
#include "engine/ops/window.h"

namespace twinfer::engine {

Dims pool_shape(const Attributes& attributes, const Dims& input) {
  const Window window(attributes, attributes.integers("kernel_shape"));
  if (window.rank() == 0 || input.size() != window.rank() + 2) {
    reject({"kernel_shape ", attributes.integers("kernel_shape"),
            " does not fit an input of shape ", to_text(input)});
  }
  Dims shape = input;
  for (size_t i = 0; i < window.rank(); ++i) shape[i + 2] = window.output_size(i, input[i + 2]);
  return shape;
}

namespace {

void max_pool_type(const Inference& node) {
  if (node.outputs.size() > 1) decline({"the output of indices is not supported"});
  all_numeric(node);
}

void windowed_shape(const Inference& node) {
  node.set_shape(pool_shape(node.attributes, node.shape(0)));
}

void global_shape(const Inference& node) {
  require_rank_at_least(node, 0, 3);
  Dims shape = node.shape(0);
  for (size_t axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis].is(0)) reject({"cannot pool an empty image of shape ", to_text(node.shape(0))});
    shape[axis] = 1;
  }
  node.set_shape(shape);
}

void pool(const Invocation& call, const Window& window, bool averages) {
  const Tensor input = call.widened(0);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);
  const ShapeView input_space = call.inputs[0].shape.subspan(2);
  const ShapeView output_space = call.output().shape.subspan(2);
  const size_t output_size = element_count(output_space);
  const bool counts_padding = call.attributes.flag("count_include_pad");

  auto* out = result.as<double>();
  window.slide(input_space, output_space, [&](auto taps, double padded_count) {
    for (size_t plane = 0; plane < result.size() / output_size; ++plane) {
      const double* x = input.as<double>() + plane * element_count(input_space);
      double sum = 0;
      // A maximum passes over NaNs.
      double most = -std::numeric_limits<double>::infinity();
      for (const Window::Tap& tap : taps) {
        sum += x[tap.input];
        most = most < x[tap.input] ? x[tap.input] : most;
      }
      const double count = counts_padding ? padded_count : static_cast<double>(taps.size());
      out[plane * output_size] = averages ? sum / count : most;
    }
    ++out;
  });
  convert(result.view(), call.output());
}

template <bool kAverages>
void windowed(const Invocation& call) {
  pool(call, Window(call.attributes, call.attributes.integers("kernel_shape")), kAverages);
}

template <bool kAverages>
void global(const Invocation& call) {
  pool(call, Window({}, call.inputs[0].shape.subspan(2)), kAverages);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"MaxPool", 1, 1, max_pool_type, windowed_shape, windowed<false>, 0, 0, 2},
    {"AveragePool", 1, 1, all_floating, windowed_shape, windowed<true>},
    {"GlobalMaxPool", 1, 1, all_floating, global_shape, global<false>},
    {"GlobalAveragePool", 1, 1, all_floating, global_shape, global<true>},
});

}  // namespace

std::span<const Operator> pool_operators() { return kOperators; }

}  // namespace twinfer::engine
