// Softmax, LogSoftmax and Hardmax.
#include "engine/ops/nn/softmax.h"

#include <utility>
#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/reduce/reduce.h"

namespace twinfer::engine {

size_t softmax_axis(const Node& node, size_t rank) {
  return resolve_axis(node.attributes.integer("axis", node.opset < 13 ? 1 : -1), rank);
}

AxisSplit softmax_split(const Node& node, ShapeView shape) {
  const size_t axis = softmax_axis(node, shape.size());
  return {shape, axis, node.opset < 13 ? shape.size() : axis + 1};
}

namespace {

void softmax_shape(const Inference& node) {
  softmax_axis(node.node, node.shape(0).size());
  same_shape(node);
}

void normalize(double* elements, const Lines& lines, bool as_logarithm) {
  const size_t end = lines.length * lines.step;
  for (size_t line = 0; line < lines.count && end > 0; ++line) {
    double* x = elements + lines.first(line);
    double most = x[0];
    for (size_t i = 0; i < end; i += lines.step) most = std::max(most, x[i]);
    double sum = 0;
    // Apart from one largest term, so that the logarithm of a sum just above 1 keeps its digits.
    double excess = 0;
    bool has_largest = false;
    for (size_t i = 0; i < end; i += lines.step) {
      count_work(1);
      const double power = math::exp(x[i] - most);
      x[i] = as_logarithm ? x[i] - most : power;
      sum += power;
      if (power != 1 || std::exchange(has_largest, true)) excess += power;
    }
    const double logarithm = math::log1p(excess);
    for (size_t i = 0; i < end; i += lines.step)
      x[i] = as_logarithm ? x[i] - logarithm : x[i] / sum;
  }
}

template <bool kLogarithm>
void softmax(const Invocation& call) {
  const Tensor result = call.widened(0);
  normalize(result.as<double>(), Lines(softmax_split(call.node, result.shape())), kLogarithm);
  convert(result.view(), call.output());
}

void hardmax(const Invocation& call) {
  const Lines lines(softmax_split(call.node, call.output().shape));
  constexpr double kOne = 1;
  std::ranges::fill(call.output().bytes(), std::byte{0});
  for (size_t line = 0; line < lines.count; ++line) {
    const size_t position = position_of({}, call.inputs[0], lines, line);
    write_elements(&kOne, 1, call.output(), lines.first(line) + position * lines.step);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Softmax", "axis"}, 1, 1, all_floating, softmax_shape, softmax<false>},
    {{"LogSoftmax", "axis"}, 1, 1, all_floating, softmax_shape, softmax<true>},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"Hardmax", "axis"}, 1, 1, all_floating, softmax_shape, hardmax},
});

}  // namespace

void softmax_in_place(double* elements, const Lines& lines) { normalize(elements, lines, false); }

void log_softmax_in_place(double* elements, const Lines& lines) {
  normalize(elements, lines, true);
}

std::span<const Operator> softmax_operators() { return kOperators; }
std::span<const Operator> rare_softmax_operators() { return kRareOperators; }

}  // namespace twinfer::engine
