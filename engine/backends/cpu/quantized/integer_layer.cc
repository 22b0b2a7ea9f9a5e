#include "engine/backends/cpu/quantized/integer_layer.h"

#include <cmath>
#include <cstring>

#include "engine/backends/cpu/gemm/epilogue.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine {

IntegerLayer::IntegerLayer(const Node& node, const Cpu& cpu, size_t channels, double largest_bias)
    : cpu_(cpu),
      products_(&cpu.products()),
      channels_(channels),
      activation_(fused_activation(node.attributes)),
      output_(stored_quantization(node.attributes, quantized::kOutput)) {
  const Value* residual = node.input(affine::kResidual);
  const bool adds_bytes = residual && is_byte(residual->info.type);
  rounds_at_once_ = is_byte(output_.type) && is_clamp_at_most(activation_) &&
                    !node.input(affine::kRowScales) && (!residual || adds_bytes);
  const float unit = rounds_at_once_ ? output_.scale : 1;
  if (is_byte(output_.type)) {
    rounding_ = rounding_of(output_, rounds_at_once_ ? activation_ : Activation());
  }
  if (adds_bytes) {
    residual_ = coding_of(stored_quantization(node.attributes, quantized::kSecondInput), unit);
  }

  GraphContext& context = cpu.context();
  const auto constant = [&](size_t input, double fallback, ElementType type) {
    return per_channel(node.input(input), fallback, type, channels, context.allocator);
  };
  const Tensor scales = constant(affine::kScale, 1, ElementType::float32);
  const Tensor biases = constant(affine::kBias, -0., ElementType::float32);
  const Tensor integers = constant(affine::kIntegerBias, 0, ElementType::int32);
  for (size_t i = 0; i < channels; ++i) {
    int32_t& integer = integers.as<int32_t>()[i];
    if (std::fabs(integer) > largest_bias) {
      biases.as<float>()[i] += static_cast<float>(integer) * scales.as<float>()[i];
      integer = 0;
    }
    scales.as<float>()[i] /= unit;
    biases.as<float>()[i] /= unit;
  }
  scales_ = context.keep_weight(scales);
  biases_ = context.keep_weight(biases);
  integer_bias_ = context.keep_weight(integers);
}

void IntegerLayer::pack_weights(const Node& node, const ByteMatrix& first, size_t groups) {
  const IntegerProducts& usual = cpu_.products();
  if (usual.saturating && pack_for(*usual.saturating, node, first, groups)) return;
  const int lowest = flip_of(first.type);
  const bool avoids =
      usual.for_lowest_weight && std::memchr(first.data, lowest, first.depth * channels_);
  pack_for(avoids ? *usual.for_lowest_weight : usual, node, first, groups);
}

bool IntegerLayer::pack_for(const IntegerProducts& products, const Node& node,
                            const ByteMatrix& first, size_t groups) {
  products_ = &products;
  GraphContext& context = cpu_.context();
  const uint64_t group_bytes = packed_size(*products_, first.depth, first.columns);
  const Tensor packed(context.allocator, ElementType::int8,
                      Shape{static_cast<int64_t>(groups), static_cast<int64_t>(group_bytes)});
  group_columns_ = first.columns;
  group_bytes_ = static_cast<size_t>(group_bytes);
  const Tensor zero_points = per_channel(node.input(affine::kWeightZeroPoint), 0,
                                         ElementType::int32, channels_, context.allocator);
  const Tensor sums = zeros(context.allocator, ElementType::int32, zero_points.shape());
  ByteMatrix matrix = first;
  for (size_t group = 0; group < groups; ++group) {
    const size_t column = group * group_columns_;
    matrix.data = first.data + column * first.column_stride;
    pack(cpu_, *products_, matrix, packed.as<int8_t>() + group * group_bytes_,
         zero_points.as<int32_t>() + column, sums.as<int32_t>() + column);
  }
  if (products_ == cpu_.products().saturating) {
    extra_ = split_steps(context.allocator, products, first.depth, first.columns, groups,
                         packed.as<int8_t>());
    if (!extra_) return false;
    for (Tensor* part : {&extra_->weights, &extra_->offsets, &extra_->ends})
      *part = context.keep_weight(*part);
  }
  weights_ = context.keep_weight(packed);
  column_sums_ = context.keep_weight(sums);
  if (std::ranges::any_of(zero_points.bytes(), [](std::byte x) { return x != std::byte{}; })) {
    weight_zero_points_ = context.keep_weight(zero_points);
  }
  return true;
}

IntegerGemm IntegerLayer::gemm_of(const TensorView& input, int32_t zero_point, size_t group) const {
  const size_t column = group * group_columns_;
  return {
      .products = products_,
      .input_type = input.type,
      .zero_point = zero_point,
      .readable_end = input.as<uint8_t>() + input.size(),
      .weights = weights_.as<int8_t>() + group * group_bytes_,
      .columns = group_columns_,
      .weight_zero_points =
          weight_zero_points_ ? weight_zero_points_.as<int32_t>() + column : nullptr,
      .column_sums = column_sums_.as<int32_t>() + column,
      .bias = integer_bias_.as<int32_t>() + column,
      .extra = extra_ ? &*extra_ : nullptr,
      .matrix = group,
  };
}

bool IntegerLayer::has_packed(size_t input) const {
  return input == affine::kWeights || input == affine::kBias || input == affine::kScale ||
         input == affine::kWeightZeroPoint || input == affine::kIntegerBias;
}

size_t IntegerLayer::scratch_bytes(const Operands& operands) const {
  Scratch scratch;
  scratch.take<float>(scales_.size());
  reserve(operands.inputs[affine::kInput].shape, scratch);
  return scratch.bytes();
}

void IntegerLayer::run(const Operands& operands, std::byte* memory) const {
  Scratch scratch(memory);
  auto* scaled = scratch.take<float>(scales_.size());
  const float* scales = scales_.as<float>();
  if (const TensorView input_scale = operands.input(affine::kInputScale)) {
    cpu_.kernels().multiply({scales, 1}, {input_scale.as<float>(), 0}, scaled, scales_.size());
    scales = scaled;
  }
  const TensorView zero_point = operands.input(affine::kInputZeroPoint);
  compute(
      operands.inputs[affine::kInput],
      zero_point ? static_cast<int32_t>(element_at<int64_t>(zero_point, 0)) : 0,
      [&](const Sums& sums) { finish(operands, scales, sums); }, scratch);
}

void IntegerLayer::finish(const Operands& operands, const float* scales, const Sums& sums) const {
  const TensorView& output = operands.output();
  if (output.type == ElementType::int32) return copy_sums(sums, output.as<int32_t>(), channels_);

  const QuantizedKernels& kernels = cpu_.quantized();
  const size_t offset = sums.first_row * channels_ + sums.first_column;
  const TensorView residual = operands.input(affine::kResidual);
  const TensorView row_scales = operands.input(affine::kRowScales);
  const SumBlock block{sums.data,
                       sums.are_floats,
                       sums.rows,
                       sums.columns,
                       sums.stride,
                       row_scales ? row_scales.as<float>() + sums.first_row : nullptr,
                       scales + sums.first_column,
                       biases_.as<float>() + sums.first_column};
  if (rounds_at_once_) {
    return kernels.sums_to_bytes(
        block, {residual ? residual.as<uint8_t>() + offset : nullptr, 1, residual_}, rounding_,
        output.as<uint8_t>() + offset, channels_);
  }

  const bool quantizes = is_byte(output.type);
  float* floats = quantizes ? static_cast<float*>(sums.data) : output.as<float>() + offset;
  const size_t stride = quantizes ? sums.stride : channels_;
  const Epilogue epilogue{nullptr, residual.as<float>(), activation_};
  kernels.sums_to_floats(block, epilogue.finish(offset), channels_, floats, stride);
  epilogue.second_pass(cpu_.kernels(), floats, sums.rows, sums.columns, stride);
  for (size_t row = 0; quantizes && row < sums.rows; ++row) {
    kernels.quantize(floats + row * stride, output_.scale, rounding_,
                     output.as<uint8_t>() + offset + row * channels_, sums.columns);
  }
}

}  // namespace twinfer::engine
