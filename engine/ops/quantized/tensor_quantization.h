// The one scale and zero point of an 8-bit tensor, as passes and layers see them.
#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

constexpr bool is_byte(ElementType type) {
  return type == ElementType::int8 || type == ElementType::uint8;
}

struct TensorQuantization {
  ElementType type = ElementType::float32;
  float scale = 1;
  int32_t zero_point = 0;
};

/// If `type` has 8 bits, and both are one constant number. The scale is a positive, normal float32.
std::optional<TensorQuantization> quantization_of(ElementType type, const Value* scale,
                                                  const Value* zero_point);
/// The same, of a QuantizeLinear from float32.
std::optional<TensorQuantization> as_quantize(const Node* node);
/// The same, of a DequantizeLinear to float32.
std::optional<TensorQuantization> as_dequantize(const Node* node);

/// As an attribute of a fused node. Passes set every one that its layer reads.
TensorQuantization stored_quantization(const Attributes& attributes, const char* name);
void store_quantization(Attributes& attributes, const char* name, const TensorQuantization& stored);

}  // namespace twinfer::engine
