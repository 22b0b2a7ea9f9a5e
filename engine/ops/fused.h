// The engine's own operators. Passes make them from ONNX's, for a backend that has
// kernels for them. They have no reference implementation: the nodes that they replace are the
// oracle.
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
/// The first two with weights of a known shape that are no constant, and with nothing else.
inline constexpr std::string_view kComputedConv = "ComputedConv";
inline constexpr std::string_view kComputedConvTranspose = "ComputedConvTranspose";
/// An attribute of FusedConv: its output is yet to be upsampled, and its input has not been.
inline constexpr std::string_view kIsCoarse = "twinfer.coarse";

/// These two are FusedConv and FusedMatMul for an 8-bit input and weights. Their product is
///
///   (product(input - zero point, weights - zero points) + integer bias) * row scale * scale
///
/// where the scale takes in any input scale. That and the zero point are one number each, and may
/// be computed. The residual has the output's shape. It may have 8 bits, if the output has, and
/// there is at most a clamp. The output is int32, float32 or quantized, as quantized::kOutput says.
inline constexpr std::string_view kIntegerConv = "IntegerConv";
inline constexpr std::string_view kIntegerMatMul = "IntegerMatMul";

enum Input : size_t {
  kInput,
  kWeights,
  kBias,
  kScale,
  kResidual,
  kInputCount,
  kInputZeroPoint = kInputCount,
  kWeightZeroPoint,
  kIntegerBias,
  kInputScale,
  kRowScales,
  kIntegerInputCount,
};
}  // namespace affine

/// A depthwise FusedConv, with its attributes and first inputs, and a pointwise one before it,
/// after it, or both. The residual is that of the one after, and has the output's shape.
namespace separable {
inline constexpr std::string_view kName = "SeparableConv";
/// A pointwise convolution has its weights, bias and scale among the inputs, and its own
/// activation.
struct Pointwise {
  size_t first_input;
  std::string_view activation;
  std::string_view map;
};
inline constexpr size_t kPointwiseInputs = 3;
inline constexpr Pointwise kExpansion{affine::kInputCount, "twinfer.expansion",
                                      "twinfer.expansion_map"};
inline constexpr Pointwise kProjection{affine::kInputCount + kPointwiseInputs, "twinfer.projection",
                                       "twinfer.projection_map"};
inline constexpr size_t kInputCount = affine::kInputCount + 2 * kPointwiseInputs;

/// The constants and the activation of a convolution, as a FusedConv has them.
Node node_of(const Node& node, const Pointwise& pointwise);
}  // namespace separable

/// A chain of elementwise nodes, whose inputs broadcast. The cpu backend keeps its program in an
/// attribute, and "to" gives its type.
inline constexpr std::string_view kMap = "Map";
/// That attribute. A float product may have one too, for what follows its activation.
inline constexpr std::string_view kMapProgram = "twinfer.map";

/// Of an image with channels last, and a gain for each channel. It gives each channel's mean, and
/// its gain over its deviation, for a normalization in "num_groups" groups.
inline constexpr std::string_view kChannelStatistics = "ChannelStatistics";

/// GridSample and RoiAlign, with their attributes, of float32 images with channels last.
inline constexpr std::string_view kChannelsLastGridSample = "ChannelsLastGridSample";
inline constexpr std::string_view kChannelsLastRoiAlign = "ChannelsLastRoiAlign";

/// `input / sqrt(mean(input^2) + epsilon) * scale`, along the last axis.
inline constexpr std::string_view kRmsNorm = "RmsNorm";

/// Pooling with channels last. It has the attributes of MaxPool or AveragePool, and the flags
/// "average" and "global". Only an average needs float32.
inline constexpr std::string_view kChannelsLastPool = "ChannelsLastPool";

/// Operators on 8-bit tensors. Those that round may end in a fused clamp.
namespace quantized {
/// The attributes that hold a TensorQuantization.
inline constexpr const char* kInput = "twinfer.input";
inline constexpr const char* kSecondInput = "twinfer.second_input";
inline constexpr const char* kOutput = "twinfer.output";

/// Of an input and a table, which has an element for each byte.
inline constexpr std::string_view kLookup = "Lookup";
inline constexpr std::string_view kAdd = "QuantizedAdd";
inline constexpr std::string_view kMultiply = "QuantizedMul";
/// `input * scale + bias`, of bytes or floats, with constants for each place on the last axis.
inline constexpr std::string_view kChannelAffine = "QuantizedAffine";
inline constexpr std::string_view kAveragePool = "QuantizedAveragePool";
/// The largest magnitude along the last axis of floats.
inline constexpr std::string_view kRowMagnitude = "RowMagnitude";
/// Of floats and a scale for each of their rows.
inline constexpr std::string_view kQuantizeRows = "QuantizeRows";
}  // namespace quantized

/// Of attention's scores, a first key and an end key. In each row, the scores outside that range
/// become -infinity. The bounds are int64, and broadcast to one for each row. So causality and
/// windows need no mask as large as the scores. It alone has a reference implementation.
inline constexpr std::string_view kMaskKeys = "MaskKeys";

/// `softmax(query x key * scale + mask) x value`, over the last two axes. With a first and an end
/// key, MaskKeys comes before the softmax. A "softcap" bounds the scaled scores by a tanh, and
/// "zeroes_nans" makes a softmax of NaNs zeros. A second output, if there is one, is that softmax.
///
/// The attribute for each of query, key and value gives the order that turns that input into the
/// matrices of this formula, and the one for the output turns the result into the output.
namespace attention {
inline constexpr std::string_view kName = "FusedAttention";
enum Input : size_t { kQuery, kKey, kValue, kMask, kFirstKey, kEndKey, kInputCount };
inline constexpr std::array kOrders{"query_perm", "key_perm", "value_perm"};
inline constexpr const char* kOutputOrder = "output_perm";

/// A Concat of [batch, heads, tokens, features] along the tokens, which gives a TokenCache of its
/// first input's type. The flag "keys" tells keys from values.
inline constexpr std::string_view kExtendCache = "ExtendCache";
/// FusedAttention over two such caches. Each of their heads stands for "repeats" heads, and with
/// five axes has an axis of size 1 after it.
inline constexpr std::string_view kCached = "CachedAttention";
}  // namespace attention

}  // namespace twinfer::engine
