// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "engine/ops/quantized/quantize.h"

#include <cmath>

#include "engine/core/function_ref.h"
#include "engine/core/half_floats.h"
#include "engine/core/rare_types.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

QuantizedRange::QuantizedRange(ElementType type) {
  using enum ElementType;
  const bool is_signed = type == int2 || type == int4 || type == int8 || type == int16;
  if (!is_signed && type != uint2 && type != uint4 && type != uint8 && type != uint16) {
    reject({"a quantized tensor holds integers of 2 to 16 bits, not ", type});
  }
  const double count = 1 << byte_size(type, 8);
  lowest_ = is_signed ? -count / 2 : 0;
  highest_ = lowest_ + count - 1;
}

double QuantizedRange::nearest(double value, double zero_point) const {
  const double rounded = std::nearbyint(value) + zero_point;
  return rounded > lowest_ ? std::min(rounded, highest_) : lowest_;
}

TensorQuantization dynamic_quantization(float least, float most) {
  // For a tensor of zeros, ONNX's formula would divide by zero. onnxruntime gives a scale of 1.
  const float scale = most == least ? 1 : (most - least) / 255;
  return {ElementType::uint8, scale,
          static_cast<int32_t>(QuantizedRange(ElementType::uint8).nearest(-least / scale, 0))};
}

namespace {

enum Input : size_t { kData, kScale, kZeroPoint };

/// The type that an attribute names, where 0 means none.
ElementType type_attribute(const Attributes& attributes, const char* name, ElementType fallback) {
  const int64_t number = attributes.integer(name, 0);
  return number == 0 ? fallback : element_type_numbered(number);
}

void require_zero_point_type(const Inference& node, ElementType type) {
  if (node.has(kZeroPoint) && node.type(kZeroPoint) != type) {
    reject({"the zero point is ", node.type(kZeroPoint), ", but the quantized tensor is ", type});
  }
}

void quantize_type(const Inference& node) {
  for (const ElementType type : {node.type(kData), node.type(kScale),
                                 type_attribute(node.attributes, "precision", node.type(kScale))}) {
    if (!is_floating(type) && type != ElementType::int32 && type != ElementType::float8e8m0) {
      reject({"it divides floating point or int32, not ", type});
    }
  }
  const ElementType type = node.outputs[0].type =
      type_attribute(node.attributes, "output_dtype",
                     node.has(kZeroPoint) ? node.type(kZeroPoint) : ElementType::uint8);
  if (!is_narrow_float(type)) static_cast<void>(QuantizedRange(type));
  require_zero_point_type(node, type);
}

void dequantize_type(const Inference& node) {
  if (node.type(kData) != ElementType::int32 && !is_narrow_float(node.type(kData)))
    static_cast<void>(QuantizedRange(node.type(kData)));
  require_zero_point_type(node, node.type(kData));
  const ElementType scale =
      node.type(kScale) == ElementType::float8e8m0 ? ElementType::float32 : node.type(kScale);
  node.outputs[0].type = type_attribute(node.attributes, "output_dtype", scale);
  for (const ElementType type : {scale, node.outputs[0].type}) {
    if (!is_floating(type)) reject({"the scale and the output must be floating point, not ", type});
  }
}

/// There is one scale for the tensor, for each position along an axis, or for each block along it.
void scaled_shape(const Inference& node) {
  same_shape(node);
  const Dim scales = product(node.shape(kScale));
  const int64_t block = node.attributes.integer("block_size", 0);
  if (block < 0) reject({"block_size ", block, " is negative"});
  if (scales.is(1)) return require_scalar(node, kZeroPoint, "the zero point");
  if (!scales.is_constant()) return;

  Dims shape = node.shape(kData);
  Dim& length = shape[resolve_axis(node.attributes.integer("axis", 1), shape.size())];
  if (block > 0) length = floor_div(length - 1, block) + 1;
  require_shape(node, kScale, block > 0 ? shape : Dims{length}, "the scale");
  require_shape(node, kZeroPoint, node.shape(kScale), "the zero point");
}

/// Maps the elements a few at a time, since a copy of a large weight in float64 might not fit.
void map_elements(const Invocation& call, const Tensor& scales, const Tensor& zero_points,
                  FunctionRef<double(double x, double scale, double zero_point)> map) {
  const TensorView& data = call.inputs[kData];
  const size_t rank = data.shape.size();
  const bool has_axis = scales.size() != 1;
  const size_t axis = has_axis ? resolve_axis(call.attributes.integer("axis", 1), rank) : rank;
  const AxisSplit split(data.shape, axis, std::min(axis + 1, rank));
  const auto block = static_cast<size_t>(
      std::min(call.attributes.integer("block_size", 0), static_cast<int64_t>(split.length)));
  const auto scale_index = [&](size_t index) {
    const size_t line = index / split.inner;
    const size_t position = line % split.length;
    if (block == 0) return position;
    const size_t blocks_before = line / split.length * ceil_div(split.length, block);
    return (blocks_before + position / block) * split.inner + index % split.inner;
  };

  std::array<double, 256> elements{};
  for (size_t first = 0, size = data.size(); first < size; first += elements.size()) {
    const size_t count = std::min(elements.size(), size - first);
    read_elements(data, static_cast<ptrdiff_t>(first), 1, count, elements.data());
    for (size_t i = 0; i < count; ++i) {
      const size_t at = has_axis ? scale_index(first + i) : 0;
      elements[i] =
          map(elements[i], scales.as<double>()[at], zero_points ? zero_points.as<double>()[at] : 0);
    }
    write_elements(elements.data(), count, call.output(), first);
  }
}

double rounded_to(ElementType type, double x) {
  const auto single = static_cast<float>(x);
  if (type == ElementType::float16) return to_float(to_float16(single));
  if (type == ElementType::bfloat16) return to_float(to_bfloat16(single));
  return type == ElementType::float32 ? single : x;
}

/// The division's own rounding decides near a tie, so it has the precision that ONNX asks for.
void quantize_with(const Invocation& call, const Tensor& scales, const Tensor& zero_points,
                   ElementType precision) {
  const QuantizedRange range(call.output().type);
  map_elements(call, scales, zero_points, [&](double x, double scale, double zero_point) {
    const double quotient = rounded_to(precision, x) / rounded_to(precision, scale);
    return range.nearest(rounded_to(precision, quotient), zero_point);
  });
}

void quantize(const Invocation& call) {
  quantize_with(call, call.widened(kScale), call.widened(kZeroPoint),
                type_attribute(call.attributes, "precision", call.inputs[kScale].type));
}

void quantize_rare(const Invocation& call) {
  const TensorView& output = call.output();
  if (!is_narrow_float(output.type)) return quantize(call);
  const ElementType precision =
      type_attribute(call.attributes, "precision", call.inputs[kScale].type);
  const Tensor wide(call.allocator, ElementType::float32, output.shape);
  const std::array outputs{wide.view()};
  map_elements({{call.inputs, outputs}, call.node, call.attributes, call.allocator},
               call.widened(kScale), call.widened(kZeroPoint),
               [&](double x, double scale, double zero_point) {
                 const double quotient = rounded_to(precision, x) / rounded_to(precision, scale);
                 return rounded_to(precision, quotient) + zero_point;
               });
  const Narrowing narrowing{call.attributes.flag("saturate", true)};
  for (size_t i = 0, size = output.size(); i < size; ++i)
    write_rare_element(wide.as<float>()[i], output, i, narrowing);
}

void dequantize(const Invocation& call) {
  map_elements(call, call.widened(kScale), call.widened(kZeroPoint),
               [](double x, double scale, double zero_point) {
                 return static_cast<float>(x - zero_point) * scale;
               });
}

void dynamic_type(const Inference& node) {
  if (node.type(kData) != ElementType::float32)
    reject({"it takes float32, not ", node.type(kData)});
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    node.outputs[i].type = i == kScale ? ElementType::float32 : ElementType::uint8;
  }
}

void dynamic_shape(const Inference& node) {
  if (node.inputs[kData]->shape) same_shape(node);
  node.set_shape({}, kScale);
  node.set_shape({}, kZeroPoint);
}

void quantize_dynamically(const Invocation& call) {
  float least = 0;
  float most = 0;
  for (const float x : std::span(call.inputs[kData].as<float>(), call.inputs[kData].size())) {
    least = x < least ? x : least;
    most = x > most ? x : most;
  }
  const TensorQuantization found = dynamic_quantization(least, most);
  const auto publish = [&](size_t output, double value) {
    if (output < call.outputs.size()) write_elements(&value, 1, call.outputs[output], 0);
    return Tensor::of<double>(call.allocator, ElementType::float64, {}, {&value, 1});
  };
  quantize_with(call, publish(kScale, found.scale), publish(kZeroPoint, found.zero_point),
                ElementType::float32);
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"QuantizeLinear", "axis block_size output_dtype precision saturate"},
     2,
     3,
     quantize_type,
     scaled_shape,
     quantize,
     Operator::kPacked},
    {{"DequantizeLinear", "axis block_size output_dtype"},
     2,
     3,
     dequantize_type,
     scaled_shape,
     dequantize,
     Operator::kPacked},
    {"DynamicQuantizeLinear", 1, 1, dynamic_type, dynamic_shape, quantize_dynamically,
     Operator::kAnyRank, 0, 3},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"twinfer.QuantizeRare", "axis block_size output_dtype precision saturate"},
     2,
     3,
     quantize_type,
     scaled_shape,
     quantize_rare,
     Operator::kRareValues},
    {{"twinfer.DequantizeRare", "axis block_size output_dtype"},
     2,
     3,
     dequantize_type,
     scaled_shape,
     dequantize,
     Operator::kRareValues},
});

}  // namespace

std::span<const Operator> quantize_operators() { return kOperators; }
std::span<const Operator> rare_quantize_operators() { return kRareOperators; }

}  // namespace twinfer::engine
