#include "engine/backends/cpu/gemm/affine_layer.h"

#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/per_channel.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// In place, if nothing else holds the weights.
Tensor scaled(const Tensor& weights, size_t channel_axis, const Value& scale, const Cpu& cpu) {
  Allocator& allocator = cpu.context().allocator;
  const AxisSplit split(weights.shape(), channel_axis, channel_axis + 1);
  const Tensor factors = per_channel(&scale, 1, ElementType::float32, split.length, allocator);
  Tensor result = weights.buffer().use_count() == 1
                      ? weights
                      : Tensor(allocator, ElementType::float32, weights.shape());
  // Either each row has one factor, or each row has them all.
  const bool is_last = split.inner == 1;
  const size_t length = is_last ? split.length : split.inner;
  cpu.for_work(kOperationsPerElement * weights.size())
      .for_ranges(weights.size() / length, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const Broadcast factor{factors.as<float>() + (is_last ? 0 : row % split.length), is_last};
          cpu.kernels().multiply({weights.as<float>() + row * length, 1}, factor,
                                 result.as<float>() + row * length, length);
        }
      });
  return result;
}

}  // namespace

AffineLayer::AffineLayer(const Node& node, const Cpu& cpu, size_t channels)
    : cpu_(cpu),
      channels_(channels),
      activation_(fused_activation(node.attributes)),
      bias_(cpu.context().keep_weight(per_channel(
          node.input(affine::kBias), 0, ElementType::float32, channels, cpu.context().allocator))) {
  if (node.attributes.has(kMapProgram))
    map_.emplace(cpu, MapProgram::stored_in(node.attributes, kMapProgram));
}

void AffineLayer::pack_weights(const Node& node, size_t channel_axis, Packing packing,
                               uint64_t count, FunctionRef<void(const Tensor&, float*)> fill) {
  const Value* scale = node.input(affine::kScale);
  Allocator& allocator = cpu_.context().allocator;
  if (packing == Packing::transformed) {
    const size_t given = element_count(settled_shape(node.inputs[affine::kWeights]->info));
    cpu_.context().winograd_bytes += (static_cast<size_t>(count) - given) * sizeof(float);
  }
  const Tensor packed(allocator, ElementType::float32, Shape{static_cast<int64_t>(count)});
  Tensor weights = node.inputs[affine::kWeights]->read();
  const bool may_narrow =
      packing == Packing::panels_of_channels || (packing == Packing::panels && !scale);
  const ElementType type = may_narrow ? stored_type_of(weights) : ElementType::float32;
  Tensor scales;
  if (scale && type == ElementType::float32) {
    weights = scaled(weights, channel_axis, *scale, cpu_);
  } else if (scale) {
    scales = per_channel(scale, 1, ElementType::float32, channels_, allocator);
  }
  fill(weights, packed.as<float>());
  weights = {};
  weights_ = PackedWeights(cpu_.context(), packed, type, scales);
}

bool AffineLayer::must_broadcast(const Operands& operands) const {
  const TensorView residual = operands.input(affine::kResidual);
  return !residual.shape.empty() &&
         product_shape(operands.inputs[affine::kInput].shape) != Shape(residual.shape);
}

size_t AffineLayer::scratch_bytes(const Operands& operands) const {
  const ShapeView input = operands.inputs[affine::kInput].shape;
  Scratch scratch;
  if (must_broadcast(operands)) scratch.take<float>(element_count(product_shape(input)));
  reserve(input, scratch);
  return scratch.bytes();
}

void AffineLayer::run(const Operands& operands, std::byte* memory) const {
  const TensorView& input = operands.inputs[affine::kInput];
  const TensorView residual = operands.input(affine::kResidual);
  const TensorView& output = operands.output();

  Scratch scratch(memory);
  if (!must_broadcast(operands))
    return compute(input, epilogue(residual.as<float>()), output.as<float>(), scratch);

  // The residual needs broadcasting, so the product and the epilogue run as separate passes. They
  // do the same operations in the same order, and so give the same bits.
  const Shape shape = product_shape(input.shape);
  auto* product = scratch.take<float>(element_count(shape));
  compute(input, {epilogue().bias}, product, scratch);
  broadcast_binary(cpu_, cpu_.kernels().add,
                   {output.type, shape, reinterpret_cast<std::byte*>(product)}, residual, output);
  epilogue().all_but_bias(cpu_.kernels(), output.as<float>(), output.size());
}

}  // namespace twinfer::engine
