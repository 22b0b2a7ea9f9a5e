// From a tensor's quantization to the forms that kernels take.
#pragma once

#include "engine/backends/cpu/kernels/quantized_kernel_table.h"
#include "engine/ops/quantized/tensor_quantization.h"

namespace twinfer::engine {

/// What makes a byte of this type unsigned.
constexpr uint8_t flip_of(ElementType type) { return type == ElementType::int8 ? 128 : 0; }

/// With the scale in multiples of `unit`.
ByteCoding coding_of(const TensorQuantization& quantization, float unit = 1);
/// For numbers in multiples of the scale. If the activation is a clamp, it takes that in.
ByteRounding rounding_of(const TensorQuantization& quantization, const Activation& activation = {});

}  // namespace twinfer::engine
