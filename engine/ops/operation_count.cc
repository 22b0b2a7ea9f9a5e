#include "engine/ops/operation_count.h"

#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

using Rule = uint64_t (*)(const Node&, const Operands&);

uint64_t size_of(ShapeView shape) { return element_count(shape); }

/// Each output element takes one filter: the weights without their first axis.
template <size_t kWeights>
uint64_t convolution(const Node& /*node*/, const Operands& operands) {
  return size_of(operands.output().shape) * size_of(operands.inputs[kWeights].shape.subspan(1));
}

/// Each input element is spread over its group's output channels and the whole kernel.
uint64_t transposed_convolution(const Node& /*node*/, const Operands& operands) {
  return size_of(operands.inputs[0].shape) * size_of(operands.inputs[1].shape.subspan(1));
}

uint64_t fused_transposed_convolution(const Node& /*node*/, const Operands& operands) {
  const ShapeView input = operands.inputs[affine::kInput].shape;
  return size_of(input.first(input.size() - 1)) * size_of(operands.inputs[affine::kWeights].shape);
}

/// Each convolution takes all its weights once for each of its pixels.
uint64_t separable_convolution(const Node& /*node*/, const Operands& operands) {
  const auto convolution = [&](size_t weights, ShapeView image) {
    const ShapeView shape = operands.input(weights).shape;
    return shape.empty() ? 0 : size_of(image.first(3)) * size_of(shape);
  };
  return convolution(separable::kExpansion.first_input, operands.inputs[affine::kInput].shape) +
         convolution(affine::kWeights, operands.output().shape) +
         convolution(separable::kProjection.first_input, operands.output().shape);
}

uint64_t matrix_product(const Node& node, const Operands& operands) {
  const ShapeView left = operands.inputs[0].shape;
  const int64_t depth = node.attributes.flag("transA") ? left.front() : left.back();
  return size_of(operands.output().shape) * static_cast<uint64_t>(depth);
}

/// Every query meets every key, and then every value.
uint64_t fused_attention(const Node& node, const Operands& operands) {
  const auto last_of = [&](size_t input) {
    const auto axis = node.attributes.integers(attention::kOrders[input]).back();
    return static_cast<uint64_t>(operands.inputs[input].shape[static_cast<size_t>(axis)]);
  };
  const ShapeView output = operands.output().shape;
  return size_of(output.first(output.size() - 1)) * last_of(attention::kKey) *
         (last_of(attention::kQuery) + last_of(attention::kValue));
}

/// Each row of each time step meets all the input's and the state's weights.
uint64_t recurrence(const Node& /*node*/, const Operands& operands) {
  return size_of(operands.inputs[0].shape.first(2)) *
         (size_of(operands.inputs[1].shape) + size_of(operands.inputs[2].shape));
}

constexpr auto kRules = std::to_array<std::pair<std::string_view, Rule>>({
    {"Conv", convolution<1>},
    {"ConvInteger", convolution<1>},
    {"DeformConv", convolution<1>},
    {"QLinearConv", convolution<3>},
    {affine::kConv, convolution<affine::kWeights>},
    {affine::kIntegerConv, convolution<affine::kWeights>},
    {separable::kName, separable_convolution},
    {"ConvTranspose", transposed_convolution},
    {affine::kConvTranspose, fused_transposed_convolution},
    {"Gemm", matrix_product},
    {"MatMul", matrix_product},
    {"MatMulInteger", matrix_product},
    {"QLinearMatMul", matrix_product},
    {"com.microsoft.MatMulNBits", matrix_product},
    {affine::kMatMul, matrix_product},
    {affine::kIntegerMatMul, matrix_product},
    {attention::kName, fused_attention},
    {"GRU", recurrence},
    {"LSTM", recurrence},
    {"RNN", recurrence},
});

}  // namespace

OperationCount count_operations(const Node& node, const Operands& operands) {
  for (const auto& [op, rule] : kRules) {
    if (op != shown_name(*node.op)) continue;
    const ElementType type = operands.inputs[0].type;
    return {rule(node, operands), type == ElementType::int8 || type == ElementType::uint8};
  }
  return {};
}

}  // namespace twinfer::engine
