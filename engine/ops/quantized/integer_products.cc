// MatMulInteger, ConvInteger, QLinearMatMul and QLinearConv. Their sums are exact: float64 holds
// them whole, so the plain MatMul and Conv do the work. Past 32 bits they wrap, and never saturate.
#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/linalg/matmul.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/quantized/quantize.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

constexpr size_t kLeftOut = SIZE_MAX;

/// Where a quantized tensor is among a node's inputs.
struct Factor {
  size_t data;
  size_t scale;
  size_t zero_point;
};

using Factors = std::array<Factor, 2>;
constexpr Factors kIntegerFactors{{{0, kLeftOut, 2}, {1, kLeftOut, 3}}};
constexpr Factors kLinearFactors{{{0, 1, 2}, {3, 4, 5}}};
enum Input : size_t { kOutputScale = 6, kOutputZeroPoint, kBias };

bool requantizes(const Node& node) { return node.input(kOutputScale) != nullptr; }

const Factors& factors_of(const Node& node) {
  return requantizes(node) ? kLinearFactors : kIntegerFactors;
}

void check_types(const Inference& node, const Factor& factor) {
  const ElementType type = node.type(factor.data);
  if (type != ElementType::int8 && type != ElementType::uint8) {
    reject({"input ", factor.data, " must be int8 or uint8, not ", type});
  }
  if (node.has(factor.zero_point) && node.type(factor.zero_point) != type) {
    reject({"input ", factor.data, " is ", type, ", but its zero point is ",
            node.type(factor.zero_point)});
  }
  if (node.has(factor.scale) && !is_floating(node.type(factor.scale))) {
    reject({"a scale must be floating point, not ", node.type(factor.scale)});
  }
}

void product_type(const Inference& node) {
  for (const Factor& factor : factors_of(node.node)) check_types(node, factor);
  node.outputs[0].type = ElementType::int32;
  if (!requantizes(node.node)) return;
  check_types(node, {kOutputZeroPoint, kOutputScale, kLeftOut});
  if (node.has(kBias) && node.type(kBias) != ElementType::int32) {
    reject({"the bias must be int32, not ", node.type(kBias)});
  }
  node.outputs[0].type = node.type(kOutputZeroPoint);
}

/// True of a scale or zero point that is known to have other than one number.
bool varies(const Inference& node, size_t input) {
  return node.has(input) && never_equal(product(node.shape(input)), 1);
}

void require_scalar_output_parameters(const Inference& node) {
  require_scalar(node, kOutputScale, "the output's scale");
  require_scalar(node, kOutputZeroPoint, "the output's zero point");
}

/// Parameters may vary with the rows of the first matrix, and with the columns of the second.
void matmul_rule(const Inference& node) {
  const Factors& factors = factors_of(node.node);
  node.set_shape(matmul_shape(node.shape(factors[0].data), node.shape(factors[1].data)));
  for (size_t side = 0; side < 2; ++side) {
    Dims shape = node.shape(factors[side].data);
    const size_t rank = shape.size();
    shape[rank > 1 ? rank - 1 - side : 0] = 1;
    for (const size_t input : {factors[side].scale, factors[side].zero_point}) {
      if (!varies(node, input)) continue;
      Dims given = node.shape(input);
      if (given.size() == 1 && side == 0) given.emplace_back(1);
      require_broadcast_to(given, shape, "a scale or zero point");
    }
  }
  require_scalar_output_parameters(node);
}

/// Only the weights' parameters may vary, with the output channel.
void conv_rule(const Inference& node) {
  const auto& [image, weights] = factors_of(node.node);
  node.set_shape(conv_shape(node.attributes, node.shape(image.data), node.shape(weights.data)));
  const Dims channels{node.shape(weights.data)[0]};
  require_scalar(node, image.scale, "the input's scale");
  require_scalar(node, image.zero_point, "the input's zero point");
  for (const size_t input : {weights.scale, weights.zero_point}) {
    if (varies(node, input)) require_shape(node, input, channels, "a scale or zero point");
  }
  require_shape(node, kBias, channels, "the bias");
  require_scalar_output_parameters(node);
}

/// An input in float64, shaped to broadcast. If it is a list, that many axes follow its own.
Tensor parameter(const Invocation& call, size_t input, size_t later_axes) {
  const Tensor tensor = call.widened(input);
  Shape shape = tensor.size() == 1 ? Shape() : tensor.shape();
  const bool is_list = shape.size() == 1;
  for (size_t i = 0; is_list && i < later_axes; ++i) shape.push_back(1);
  return tensor.reshaped(shape);
}

Tensor centered(const Invocation& call, const Factor& factor, size_t later_axes) {
  Tensor result = call.widened(factor.data);
  const Tensor zero_point = parameter(call, factor.zero_point, later_axes);
  if (!zero_point) return result;
  auto* x = result.as<double>();
  StridedWalk(result.shape(), {broadcast_strides(zero_point.shape(), result.shape().size())})
      .for_each_element([&](const auto& at) { *x++ -= zero_point.as<double>()[at[0]]; });
  return result;
}

/// Writes the sums of `op`, wrapped to 32 bits.
void accumulate(const Invocation& call, std::string_view op, const Tensor& a, const Tensor& b,
                const TensorView& sums) {
  const Tensor exact(call.allocator, ElementType::float64, call.output().shape);
  const std::array views{a.view(), b.view(), call.input(kBias), exact.view()};
  const Operands operands{std::span(views).first(call.input(kBias) ? 3 : 2),
                          std::span(views).last(1)};
  operator_named(op).run({operands, call.node, call.attributes, call.allocator});
  convert(converted(call.allocator, exact.view(), ElementType::int64).view(), sums);
}

/// In float32, with one multiplication for each sum.
void requantize(const Invocation& call, const Tensor& sums, const Tensor& a_scale,
                const Tensor& b_scale) {
  const QuantizedRange range(call.output().type);
  const auto output_scale = static_cast<float>(element_at<double>(call.inputs[kOutputScale], 0));
  const auto zero_point = element_at<double>(call.inputs[kOutputZeroPoint], 0);
  const size_t rank = sums.shape().size();
  size_t index = 0;
  StridedWalk(sums.shape(),
              {broadcast_strides(a_scale.shape(), rank), broadcast_strides(b_scale.shape(), rank)})
      .for_each_element([&](const auto& at) {
        const float multiplier =
            static_cast<float>(a_scale.as<double>()[at[0]] * b_scale.as<double>()[at[1]]) /
            output_scale;
        const double value =
            range.nearest(static_cast<float>(sums.as<int32_t>()[index]) * multiplier, zero_point);
        write_elements(&value, 1, call.output(), index++);
      });
}

void matmul(const Invocation& call) {
  const auto& [a, b] = factors_of(call.node);
  const Tensor left = centered(call, a, 1);
  const Tensor right = centered(call, b, 0);
  if (!requantizes(call.node)) return accumulate(call, "MatMul", left, right, call.output());

  // The scales broadcast to this shape, which keeps the axis that a vector would lose.
  const MatrixBatch size(left.shape(), right.shape(), call.output().shape);
  Shape shape = size.batch;
  shape.push_back(static_cast<int64_t>(size.rows));
  shape.push_back(static_cast<int64_t>(size.columns));
  const Tensor sums(call.allocator, ElementType::int32, shape);
  accumulate(call, "MatMul", left, right, sums.view());
  requantize(call, sums, parameter(call, a.scale, 1), parameter(call, b.scale, 0));
}

void conv(const Invocation& call) {
  const auto& [x, w] = factors_of(call.node);
  const size_t rank = call.output().shape.size();
  const Tensor image = centered(call, x, 0);
  const Tensor weights = centered(call, w, rank - 1);
  if (!requantizes(call.node)) return accumulate(call, "Conv", image, weights, call.output());

  const Tensor sums(call.allocator, ElementType::int32, call.output().shape);
  accumulate(call, "Conv", image, weights, sums.view());
  requantize(call, sums, parameter(call, x.scale, 0), parameter(call, w.scale, rank - 2));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"MatMulInteger", 2, 4, product_type, matmul_rule, matmul},
    {"QLinearMatMul", 8, 8, product_type, matmul_rule, matmul},
    {{"ConvInteger", "auto_pad dilations group kernel_shape pads strides"},
     2,
     4,
     product_type,
     conv_rule,
     conv},
    {{"QLinearConv", "auto_pad dilations group kernel_shape pads strides"},
     8,
     9,
     product_type,
     conv_rule,
     conv},
});

}  // namespace

std::span<const Operator> integer_products_operators() { return kOperators; }

}  // namespace twinfer::engine
