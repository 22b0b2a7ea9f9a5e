#include "engine/ops/quantized/tensor_quantization.h"

#include <cmath>

#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {

std::optional<TensorQuantization> quantization_of(ElementType type, const Value* scale,
                                                  const Value* zero_point) {
  const float number = scalar_of(scale).value_or(0);
  if (!is_byte(type) || scale->info.type != ElementType::float32 || !std::isnormal(number) ||
      number < 0) {
    return std::nullopt;
  }
  if (!zero_point) return {{type, number}};
  const Tensor& zero = zero_point->info.constant;
  if (!zero || zero.size() != 1) return std::nullopt;
  return {{type, number, static_cast<int32_t>(element_at<int64_t>(zero.view(), 0))}};
}

std::optional<TensorQuantization> as_quantize(const Node* node) {
  constexpr auto kFloat32 = static_cast<int64_t>(ElementType::float32);
  if (!is(node, "QuantizeLinear") || node->inputs[0]->info.type != ElementType::float32) return {};
  const int64_t precision = node->attributes.integer("precision", 0);
  if (precision != 0 && precision != kFloat32) return {};
  return quantization_of(node->output()->info.type, node->inputs[1], node->input(2));
}

std::optional<TensorQuantization> as_dequantize(const Node* node) {
  if (!is(node, "DequantizeLinear") || node->output()->info.type != ElementType::float32) return {};
  return quantization_of(node->inputs[0]->info.type, node->inputs[1], node->input(2));
}

TensorQuantization stored_quantization(const Attributes& attributes, const char* name) {
  const std::span<const float> reals = attributes.reals(name);
  return {static_cast<ElementType>(reals[0]), reals[1], static_cast<int32_t>(reals[2])};
}

void store_quantization(Attributes& attributes, const char* name,
                        const TensorQuantization& stored) {
  attributes.add(name, Attribute::Kind::reals).reals = {
      static_cast<float>(stored.type), stored.scale, static_cast<float>(stored.zero_point)};
}

}  // namespace twinfer::engine
