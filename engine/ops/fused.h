// The engine's own operators. Passes make them from ONNX's, in float32, for a backend that has
// kernels for them. They have no plain implementation: the nodes that they replace are the oracle.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// `activation(product(input, weights * scale) + bias + residual)`, with channels on the last axis.
/// The weights, scale and bias are constants, the last two with one number for each output channel.
///
/// FusedConv has Conv's attributes and weights. FusedMatMul has weights of [depth, channels], or
/// the reverse with "transB". FusedConvTranspose has ConvTranspose's attributes, but its weights
/// are laid out like Conv's: [channels, a group's input channels, kernel...].
namespace affine {
inline constexpr std::string_view kConv = "FusedConv";
inline constexpr std::string_view kConvTranspose = "FusedConvTranspose";
inline constexpr std::string_view kMatMul = "FusedMatMul";
enum Input : size_t { kInput, kWeights, kBias, kScale, kResidual, kInputCount };
}  // namespace affine

/// Pooling with channels last. It has the attributes of MaxPool or AveragePool, and the flags
/// "average" and "global".
inline constexpr std::string_view kChannelsLastPool = "ChannelsLastPool";

/// `softmax(query x key * scale + mask) x value`, over the last two axes.
///
/// The attribute for each of query, key and value gives the order that turns that input into the
/// matrices of this formula, and the one for the output turns the result into the output.
namespace attention {
inline constexpr std::string_view kName = "FusedAttention";
enum Input : size_t { kQuery, kKey, kValue, kMask };
inline constexpr std::array kOrders{"query_perm", "key_perm", "value_perm"};
inline constexpr const char* kOutputOrder = "output_perm";
}  // namespace attention

}  // namespace twinfer::engine
