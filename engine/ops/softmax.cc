// Softmax and LogSoftmax.
#include "engine/ops/softmax.h"

#include "engine/core/scalar_math.h"
#include "engine/ops/catalog.h"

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

template <bool kLogarithm>
void softmax(const Invocation& call) {
  const Tensor result = call.widened(0);
  const auto [outer, length, inner] = softmax_split(call.node, result.shape());
  for (size_t line = 0; line < outer * inner; ++line) {
    double* x = result.as<double>() + line / inner * length * inner + line % inner;
    double most = x[0];
    for (size_t i = 0; i < length; ++i) most = std::max(most, x[i * inner]);
    double sum = 0;
    for (size_t i = 0; i < length; ++i) sum += math::exp(x[i * inner] -= most);
    const double logarithm = math::log(sum);
    for (size_t i = 0; i < length; ++i) {
      x[i * inner] = kLogarithm ? x[i * inner] - logarithm : math::exp(x[i * inner]) / sum;
    }
  }
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Softmax", 1, 1, all_floating, softmax_shape, softmax<false>},
    {"LogSoftmax", 1, 1, all_floating, softmax_shape, softmax<true>},
});

}  // namespace

std::span<const Operator> softmax_operators() { return kOperators; }

}  // namespace twinfer::engine
