// CausalConvWithState, as ONNX has it and as onnxruntime does.
#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kInput, kWeights, kBias, kPastState };

bool has_swish(const Attributes& attributes) {
  return attributes.choice("activation", {"none", "silu", "swish"}) != 0;
}

int64_t dilation_of(const Attributes& attributes) {
  const int64_t dilation = attributes.integer("dilation", 1);
  if (dilation < 1 || dilation > INT16_MAX) reject({"dilation ", dilation, " is out of range"});
  return dilation;
}

void causal_conv_shape(const Inference& node) {
  const Dim any = Dim::unknown();
  require_shape(node, kInput, {any, any, any}, "the input");
  const Dims& input = node.shape(kInput);
  require_shape(node, kWeights, {input[1], 1, any}, "the kernel");
  const Dim& taps = node.shape(kWeights)[2];
  if (taps.is(0)) reject({"the kernel is empty"});
  const Dims state{input[0], input[1], (taps - 1) * dilation_of(node.attributes)};
  require_shape(node, kBias, {input[1]}, "the bias");
  require_shape(node, kPastState, state, "the past state");
  has_swish(node.attributes);
  node.set_shape(input);
  node.set_shape(state, 1);
}

void causal_conv(const Invocation& call) {
  const TensorView& input = call.inputs[kInput];
  const auto [batch, channels, length] = AxisSplit(input.shape, 1, 2);
  const Tensor weights = call.widened(kWeights);
  const auto taps = static_cast<size_t>(weights.shape()[2]);
  const auto dilation = static_cast<size_t>(dilation_of(call.attributes));
  const size_t kept = (taps - 1) * dilation;
  const bool swishes = has_swish(call.attributes);
  const Tensor buffer(
      call.allocator, ElementType::float64,
      Shape{input.shape[2] + (weights.shape()[2] - 1) * dilation_of(call.attributes)});
  auto* line = buffer.as<double>();

  for (size_t row = 0; row < batch * channels; ++row) {
    std::fill_n(line, kept, 0);
    if (const TensorView past = call.input(kPastState)) {
      read_elements(past, static_cast<ptrdiff_t>(row * kept), 1, kept, line);
    }
    read_elements(input, static_cast<ptrdiff_t>(row * length), 1, length, line + kept);
    if (call.outputs.size() > 1) write_elements(line + length, kept, call.outputs[1], row * kept);

    const size_t channel = row % channels;
    const double* kernel = weights.as<double>() + channel * taps;
    const double bias = call.input(kBias) ? element_at<double>(call.inputs[kBias], channel) : 0;
    // No later output reads the element that this one overwrites.
    for (size_t at = 0; at < length; ++at) {
      count_work(taps);
      double sum = bias;
      for (size_t tap = 0; tap < taps; ++tap) sum += line[at + tap * dilation] * kernel[tap];
      line[at] = swishes ? sum / (1 + math::exp(-sum)) : sum;
    }
    write_elements(line, length, call.output(), row * length);
  }
}

/// A depthwise convolution of the state and the input together.
bool expand(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  if (attributes.integer("ndim", 1) != 1 || attributes.integer("state_window", 0) != 0)
    decline({"only an ndim of 1, without a state_window, is supported"});
  const Dims& kernel = known_shape(node.inputs[kWeights]);
  if (kernel.size() != 3 || known_shape(node.inputs[kInput]).size() != 3)
    reject({"the input and the kernel must have three axes"});
  if (!kernel[0].is_constant() || !kernel[2].is_constant() || kernel[0].is(0) ||
      known_shape(node.inputs[kInput])[2].is(0)) {
    if (node.op->run) return false;
    decline({"the kernel must have a fixed shape, and the input must have tokens"});
  }
  const int64_t dilation = dilation_of(attributes);
  if (kernel[2].is(0)) reject({"the kernel is empty"});
  const int64_t kept = (kernel[2].value() - 1) * dilation;

  const auto turned = [&](Value* value) {
    return value && attributes.flag("channels_last") ? graph.transpose(value, Shape{0, 2, 1})
                                                     : value;
  };
  const auto widened = [&](size_t input) {
    return graph.cast(node.input(input), arithmetic_type(node.output()->info.type));
  };
  Value* x = turned(widened(kInput));
  Value* past = turned(widened(kPastState));
  Value* joined = past ? graph.concat(2, {past, x})
                       : graph.emit("Pad", {x, graph.integers({0, 0, kept, 0, 0, 0})});
  Value* result = graph.emit("Conv", {joined, widened(kWeights), widened(kBias)},
                             Attributes()
                                 .set_integer("group", kernel[0].value())
                                 .set_integers("dilations", Shape{dilation}));
  if (has_swish(attributes)) result = graph.emit("Swish", {result});
  Value* present = graph.emit("Slice", {joined, graph.integers({kept > 0 ? -kept : INT64_MAX}),
                                        graph.integers({INT64_MAX}), graph.integers({2})});
  return graph.replace_outputs(node, {turned(result), turned(present)});
}

constexpr auto kOperators = std::to_array<Operator>({
    with_expansion({{"CausalConvWithState", "activation dilation"},
                    2,
                    4,
                    all_floating,
                    causal_conv_shape,
                    causal_conv,
                    0,
                    0,
                    2},
                   expand),
    expanded({"com.microsoft.CausalConvWithState",
              "activation channels_last dilation ndim state_window"},
             2, 4, all_floating, expand, 2),
});

}  // namespace

std::span<const Operator> causal_conv_operators() { return kOperators; }

}  // namespace twinfer::engine
