// CausalConvWithState.
#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kInput, kWeights, kBias, kPastState };

bool has_swish(const Attributes& attributes) {
  return attributes.choice("activation", {"none", "silu", "swish"}) != 0;
}

void causal_conv_shape(const Inference& node) {
  const Dim any = Dim::unknown();
  require_shape(node, kInput, {any, any, any}, "the input");
  const Dims& input = node.shape(kInput);
  require_shape(node, kWeights, {input[1], 1, any}, "the kernel");
  const Dim& taps = node.shape(kWeights)[2];
  if (taps.is(0)) reject({"the kernel is empty"});
  const Dims state{input[0], input[1], taps - 1};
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
  const size_t kept = taps - 1;
  const bool swishes = has_swish(call.attributes);
  const Tensor buffer(call.allocator, ElementType::float64,
                      Shape{input.shape[2] + weights.shape()[2]});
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
      for (size_t tap = 0; tap < taps; ++tap) sum += line[at + tap] * kernel[tap];
      line[at] = swishes ? sum / (1 + math::exp(-sum)) : sum;
    }
    write_elements(line, length, call.output(), row * length);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"CausalConvWithState", "activation"},
     2,
     4,
     all_floating,
     causal_conv_shape,
     causal_conv,
     0,
     0,
     2},
});

}  // namespace

std::span<const Operator> causal_conv_operators() { return kOperators; }

}  // namespace twinfer::engine
