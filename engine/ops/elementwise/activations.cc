// Activation functions, from Relu and PRelu to Gelu, and Clip.
#include <cmath>

#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/elementwise/binary.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/elementwise/unary.h"

namespace twinfer::engine {
namespace {

double relu(double x) { return x < 0 ? 0 : x; }
double sigmoid(double x) { return 1 / (1 + math::exp(-x)); }
double softplus(double x) { return relu(x) + math::log1p(math::exp(-std::fabs(x))); }
double clamp(double x, double low, double high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}
double hard_swish(double x) { return x * clamp(x / 6 + 0.5, 0, 1); }
double mish(double x) { return x * math::tanh(softplus(x)); }
double softsign(double x) { return x / (1 + std::fabs(x)); }
int64_t relu_integer(int64_t x, bool negative) { return negative ? 0 : x; }

void leaky_relu(const Invocation& call) {
  const double alpha = activation_of(call.node)->alpha;
  map<double>(call, [&](double x) { return x < 0 ? alpha * x : x; });
}

/// Also Selu.
void elu(const Invocation& call) {
  const EluFactors factors = elu_factors(call.node);
  map<double>(
      call, [&](double x) { return factors.gamma * (x < 0 ? factors.alpha * math::expm1(x) : x); });
}

void celu(const Invocation& call) {
  const double alpha = call.attributes.real("alpha", 1);
  map<double>(call, [&](double x) { return x < 0 ? alpha * math::expm1(x / alpha) : x; });
}

void thresholded_relu(const Invocation& call) {
  const double alpha = call.attributes.real("alpha", 1);
  map<double>(call, [&](double x) { return x > alpha ? x : 0; });
}

void shrink(const Invocation& call) {
  const double bias = call.attributes.real("bias", 0);
  const double lambda = call.attributes.real("lambd", 0.5);
  map<double>(call, [&](double x) { return x < -lambda ? x + bias : x > lambda ? x - bias : 0; });
}

void hard_sigmoid(const Invocation& call) {
  const Activation line = *activation_of(call.node);
  map<double>(call, [&](double x) { return clamp(line.alpha * x + line.beta, 0, 1); });
}

void swish(const Invocation& call) {
  const double alpha = activation_of(call.node)->alpha;
  map<double>(call, [&](double x) { return x * sigmoid(alpha * x); });
}

void gelu(const Invocation& call) {
  const bool exact = activation_of(call.node)->kind == Activation::Kind::gelu;
  map<double>(call, [&](double x) {
    // Both are written so that nothing cancels far below zero.
    return exact ? 0.5 * x * math::erfc(x * -0.7071067811865476)
                 : x * sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x));
  });
}

void prelu(const Invocation& call) {
  combine(call, {[](double x, double slope) { return x < 0 ? x * slope : x; },
                 [](int64_t x, int64_t slope) {
                   const auto product = static_cast<uint64_t>(x) * static_cast<uint64_t>(slope);
                   return x < 0 ? static_cast<int64_t>(product) : x;
                 },
                 [](int64_t x, int64_t /*slope*/) { return x; }});
}

void clip_shape(const Inference& node) {
  require_scalar(node, 1, "min");
  require_scalar(node, 2, "max");
  same_shape(node);
}

template <class Wide>
void clip_as(const Invocation& call, FunctionRef<bool(Wide, Wide)> less) {
  const TensorView min = call.input(1);
  const TensorView max = call.input(2);
  const Wide low = min ? element_at<Wide>(min, 0) : 0;
  const Wide high = max ? element_at<Wide>(max, 0) : 0;
  map<Wide>(call, [&](Wide x) {
    x = min && less(x, low) ? low : x;
    return max && less(high, x) ? high : x;
  });
}

void clip(const Invocation& call) {
  const ElementType type = call.inputs[0].type;
  if (is_floating(type)) return clip_as<double>(call, [](double a, double b) { return a < b; });
  clip_as<int64_t>(call, [&](int64_t a, int64_t b) {
    return type == ElementType::uint64 ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b)
                                       : a < b;
  });
}

constexpr std::array kOperators{
    unary("Relu", all_numeric, numbers<relu, relu_integer>),
    Operator{"PRelu", 2, 2, all_numeric, broadcast_shape, prelu, Operator::kElementwise},
    unary("Sigmoid", all_floating, floats<sigmoid>),
    unary("Softplus", all_floating, floats<softplus>),
    unary("Softsign", all_floating, floats<softsign>),
    unary("Mish", all_floating, floats<mish>),
    unary("HardSwish", all_floating, floats<hard_swish>),
    unary({"LeakyRelu", "alpha"}, all_floating, leaky_relu),
    unary({"Elu", "alpha"}, all_floating, elu),
    unary({"Selu", "alpha gamma"}, all_floating, elu),
    unary({"ThresholdedRelu", "alpha"}, all_floating, thresholded_relu),
    unary({"HardSigmoid", "alpha beta"}, all_floating, hard_sigmoid),
    unary({"Swish", "alpha"}, all_floating, swish),
    unary({"Gelu", "approximate"}, all_floating, gelu),
    Operator{{"Clip", "max min"},
             1,
             3,
             like_first,
             clip_shape,
             clip,
             Operator::kElementwise,
             0,
             1,
             {"min", "max"}},
};

constexpr auto kRareOperators = std::to_array<Operator>({
    unary({"Celu", "alpha"}, all_floating, celu),
    unary({"Shrink", "bias lambd"}, all_numeric, shrink),
});

}  // namespace

std::span<const Operator> activation_operators() { return kOperators; }
std::span<const Operator> rare_activation_operators() { return kRareOperators; }

}  // namespace twinfer::engine
