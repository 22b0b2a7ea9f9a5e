// Maximum, average and Lp pooling, over a window or a whole image, and MaxUnpool.
#include <cmath>
#include <limits>

#include "engine/core/strided_walk.h"
#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

ShapeView kernel_for(const Attributes& attributes, const Dims& input) {
  const ShapeView kernel = attributes.integers("kernel_shape");
  if (kernel.empty() || input.size() != kernel.size() + 2) {
    reject({"kernel_shape ", kernel, " does not fit an input of shape ", to_text(input)});
  }
  return kernel;
}

}  // namespace

Dims pool_shape(const Attributes& attributes, const Dims& input) {
  const Window window(attributes, kernel_for(attributes, input));
  Dims shape = input;
  for (size_t i = 0; i < window.rank(); ++i) shape[i + 2] = window.pooled_size(i, input[i + 2]);
  return shape;
}

namespace {

void max_pool_type(const Inference& node) {
  all_numeric(node);
  if (node.outputs.size() > 1) node.outputs[1].type = ElementType::int64;
}

void lp_pool_type(const Inference& node) {
  if (node.attributes.integer("p", 2) < 1) reject({"p must be at least 1"});
  all_floating(node);
}

void windowed_shape(const Inference& node) {
  const Dims shape = pool_shape(node.attributes, node.shape(0));
  node.set_shape(shape);
  node.set_shape(shape, 1);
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

enum class Pooling { maximum, average, norm };

/// The tap with the first of the largest numbers. A maximum passes over NaNs.
const Window::Tap* largest(const double* x, std::span<const Window::Tap> taps) {
  const Window::Tap* best = nullptr;
  for (const Window::Tap& tap : taps) {
    if (best ? x[tap.input] > x[best->input] : x[tap.input] == x[tap.input]) best = &tap;
  }
  return best;
}

size_t column_major(size_t row_major, ShapeView shape) {
  size_t index = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const auto size = static_cast<size_t>(shape[axis]);
    index = index * size + row_major % size;
    row_major /= size;
  }
  return index;
}

void pool(const Invocation& call, const Window& window, Pooling pooling) {
  const Tensor input = call.widened(0);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);
  const ShapeView input_space = call.inputs[0].shape.subspan(2);
  const ShapeView output_space = call.output().shape.subspan(2);
  const size_t input_size = element_count(input_space);
  const size_t output_size = element_count(output_space);
  const bool counts_padding = call.attributes.flag("count_include_pad");
  const bool is_column_major = call.attributes.flag("storage_order");
  const auto power = static_cast<double>(call.attributes.integer("p", 2));

  size_t position = 0;
  window.slide(input_space, output_space, call.allocator, [&](auto taps, double padded_count) {
    for (size_t plane = 0; plane < result.size() / output_size; ++plane) {
      const double* x = input.as<double>() + plane * input_size;
      const size_t out = plane * output_size + position;
      count_work(taps.size());
      if (pooling == Pooling::maximum) {
        const Window::Tap* best = largest(x, taps);
        result.as<double>()[out] = best ? x[best->input] : -std::numeric_limits<double>::infinity();
        if (call.outputs.size() == 1) continue;
        int64_t& index = call.outputs[1].as<int64_t>()[out] = -1;
        if (!best) continue;
        const size_t within =
            is_column_major ? column_major(best->input, input_space) : best->input;
        index = static_cast<int64_t>(plane * input_size + within);
        continue;
      }
      double sum = 0;
      for (const Window::Tap& tap : taps) {
        sum += pooling == Pooling::norm ? math::pow(std::abs(x[tap.input]), power) : x[tap.input];
      }
      const double count = counts_padding ? padded_count : static_cast<double>(taps.size());
      result.as<double>()[out] = pooling == Pooling::norm ? math::pow(sum, 1 / power) : sum / count;
    }
    ++position;
  });
  convert(result.view(), call.output());
}

template <Pooling kPooling>
void windowed(const Invocation& call) {
  pool(call, Window(call.attributes, call.attributes.integers("kernel_shape")), kPooling);
}

template <Pooling kPooling>
void global(const Invocation& call) {
  pool(call, Window({}, call.inputs[0].shape.subspan(2)), kPooling);
}

/// The smallest shape that pools to the input's.
Dims unpooled_shape(const Attributes& attributes, Dims shape) {
  const TransposedWindow window(attributes, kernel_for(attributes, shape));
  for (size_t i = 2; i < shape.size(); ++i) shape[i] = window.output_size(i - 2, shape[i]);
  return shape;
}

void unpool_type(const Inference& node) {
  if (!is_index(node.type(1))) reject({"the indices must be int64, not ", node.type(1)});
  like_first(node);
}

void unpool_shape(const Inference& node) {
  require_shape(node, 1, node.shape(0), "the tensor of indices");
  const Dims least = unpooled_shape(node.attributes, node.shape(0));
  node.set_shape(least);
  if (!node.has(2)) return;
  require_shape(node, 2, {std::ssize(least)}, "output_shape");
  node.set_shape(node.integers(2).value_or(Dims(least.size(), Dim::unknown())));
}

void unpool(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.output();
  const auto size = static_cast<int64_t>(output.size());
  const size_t width = input.width();
  std::ranges::fill(output.bytes(), std::byte{});
  for (size_t i = 0, count = input.size(); i < count; ++i) {
    const auto index = element_at<int64_t>(call.inputs[1], i);
    if (index < 0 || index >= size) {
      reject({"index ", index, " is outside the unpooled shape ", output.shape});
    }
    std::copy_n(input.data + i * width, width, output.data + static_cast<size_t>(index) * width);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
     1,
     1,
     max_pool_type,
     windowed_shape,
     windowed<Pooling::maximum>,
     0,
     0,
     2},
    {{"AveragePool", "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
     1,
     1,
     all_floating,
     windowed_shape,
     windowed<Pooling::average>},
    {"GlobalMaxPool", 1, 1, all_floating, global_shape, global<Pooling::maximum>},
    {"GlobalAveragePool", 1, 1, all_floating, global_shape, global<Pooling::average>},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"LpPool", "auto_pad ceil_mode dilations kernel_shape p pads strides"},
     1,
     1,
     lp_pool_type,
     windowed_shape,
     windowed<Pooling::norm>},
    {{"GlobalLpPool", "p"}, 1, 1, lp_pool_type, global_shape, global<Pooling::norm>},
    {{"MaxUnpool", "kernel_shape pads strides"}, 2, 3, unpool_type, unpool_shape, unpool, 0, 0b100},
});

}  // namespace

std::span<const Operator> pool_operators() { return kOperators; }
std::span<const Operator> rare_pool_operators() { return kRareOperators; }

}  // namespace twinfer::engine
