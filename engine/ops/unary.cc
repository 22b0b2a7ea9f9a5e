// Functions of one element: math, activations and logic.
#include <cmath>

#include "engine/core/function_ref.h"
#include "engine/core/scalar_math.h"
#include "engine/ops/activation.h"
#include "engine/ops/binary.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

template <class Wide>
void map(const Invocation& call, FunctionRef<Wide(Wide)> function) {
  std::array<Wide, 256> block{};
  for (size_t first = 0, size = call.output().size(); first < size; first += block.size()) {
    const size_t count = std::min(block.size(), size - first);
    read_elements(call.inputs[0], static_cast<ptrdiff_t>(first), 1, count, block.data());
    for (size_t i = 0; i < count; ++i) block[i] = function(block[i]);
    write_elements(block.data(), count, call.output(), first);
  }
}

template <double (*kOnFloats)(double)>
void floats(const Invocation& call) {
  map<double>(call, [](double x) { return kOnFloats(x); });
}

/// `kOnIntegers` is told whether the element is below zero, which a large uint64 is not.
template <double (*kOnFloats)(double), int64_t (*kOnIntegers)(int64_t, bool)>
void numbers(const Invocation& call) {
  if (is_floating(call.inputs[0].type)) return floats<kOnFloats>(call);
  const bool is_signed = call.inputs[0].type != ElementType::uint64;
  map<int64_t>(call, [&](int64_t x) { return kOnIntegers(x, is_signed && x < 0); });
}

// These few from <cmath> are exact, and so the same everywhere.
double absolute(double x) { return std::fabs(x); }
double square_root(double x) { return std::sqrt(x); }
double round_down(double x) { return std::floor(x); }
double round_upward(double x) { return std::ceil(x); }
double round_to_even(double x) { return std::nearbyint(x); }

double negate(double x) { return -x; }
double reciprocal(double x) { return 1 / x; }
double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x; }
double relu(double x) { return x < 0 ? 0 : x; }
double sigmoid(double x) { return 1 / (1 + math::exp(-x)); }
double softplus(double x) { return relu(x) + math::log1p(math::exp(-absolute(x))); }
double clamp(double x, double low, double high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}
double hard_swish(double x) { return x * clamp(x / 6 + 0.5, 0, 1); }
double mish(double x) { return x * math::tanh(softplus(x)); }
double softsign(double x) { return x / (1 + absolute(x)); }
double is_nan(double x) { return x != x ? 1 : 0; }
double logical_not(double x) { return x == 0 ? 1 : 0; }

int64_t negate_integer(int64_t x, bool /*negative*/) {
  return static_cast<int64_t>(0 - static_cast<uint64_t>(x));
}
int64_t absolute_integer(int64_t x, bool negative) {
  return negative ? negate_integer(x, true) : x;
}
int64_t sign_integer(int64_t x, bool negative) { return negative ? -1 : x != 0 ? 1 : 0; }
int64_t relu_integer(int64_t x, bool negative) { return negative ? 0 : x; }

void leaky_relu(const Invocation& call) {
  const double alpha = activation_of(call.node)->alpha;
  map<double>(call, [&](double x) { return x < 0 ? alpha * x : x; });
}

void elu(const Invocation& call) {
  const double alpha = call.attributes.real("alpha", 1);
  map<double>(call, [&](double x) { return x < 0 ? alpha * math::expm1(x) : x; });
}

void celu(const Invocation& call) {
  const double alpha = call.attributes.real("alpha", 1);
  map<double>(call, [&](double x) { return x < 0 ? alpha * math::expm1(x / alpha) : x; });
}

void selu(const Invocation& call) {
  const double alpha = call.attributes.real("alpha", 1.6732632F);
  const double gamma = call.attributes.real("gamma", 1.050701F);
  map<double>(call, [&](double x) { return gamma * (x < 0 ? alpha * math::expm1(x) : x); });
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

void is_infinite(const Invocation& call) {
  const bool negative = call.attributes.flag("detect_negative", true);
  const bool positive = call.attributes.flag("detect_positive", true);
  map<double>(call, [&](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

void bitwise_not(const Invocation& call) {
  map<int64_t>(call, [](int64_t x) { return ~x; });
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

void floating_to_bool(const Inference& node) {
  each_floating(node);
  node.outputs[0].type = ElementType::boolean;
}

void bool_to_bool(const Inference& node) {
  if (node.type(0) != ElementType::boolean) reject({"it takes bool, not ", node.type(0)});
  like_first(node);
}

constexpr Operator unary(OperatorNames name, void (*type_rule)(const Inference&),
                         void (*run)(const Invocation&)) {
  return {name, 1, 1, type_rule, same_shape, run, Operator::kElementwise};
}

constexpr std::array kOperators{
    unary("Abs", all_numeric, numbers<absolute, absolute_integer>),
    unary("Neg", all_numeric, numbers<negate, negate_integer>),
    unary("Sign", all_numeric, numbers<sign, sign_integer>),
    unary("Relu", all_numeric, numbers<relu, relu_integer>),
    unary("Sqrt", all_floating, floats<square_root>),
    unary("Reciprocal", all_floating, floats<reciprocal>),
    unary("Floor", all_floating, floats<round_down>),
    unary("Ceil", all_floating, floats<round_upward>),
    unary("Round", all_floating, floats<round_to_even>),
    unary("Exp", all_floating, floats<math::exp>),
    unary("Log", all_floating, floats<math::log>),
    unary("Sin", all_floating, floats<math::sin>),
    unary("Cos", all_floating, floats<math::cos>),
    unary("Tan", all_floating, floats<math::tan>),
    unary("Asin", all_floating, floats<math::asin>),
    unary("Acos", all_floating, floats<math::acos>),
    unary("Atan", all_floating, floats<math::atan>),
    unary("Sinh", all_floating, floats<math::sinh>),
    unary("Cosh", all_floating, floats<math::cosh>),
    unary("Tanh", all_floating, floats<math::tanh>),
    unary("Asinh", all_floating, floats<math::asinh>),
    unary("Acosh", all_floating, floats<math::acosh>),
    unary("Atanh", all_floating, floats<math::atanh>),
    unary("Erf", all_numeric, floats<math::erf>),
    unary("Sigmoid", all_floating, floats<sigmoid>),
    unary("Softplus", all_floating, floats<softplus>),
    unary("Softsign", all_floating, floats<softsign>),
    unary("Mish", all_floating, floats<mish>),
    unary("HardSwish", all_floating, floats<hard_swish>),
    unary({"LeakyRelu", "alpha"}, all_floating, leaky_relu),
    unary({"Elu", "alpha"}, all_floating, elu),
    unary({"Celu", "alpha"}, all_floating, celu),
    unary({"Selu", "alpha gamma"}, all_floating, selu),
    unary({"ThresholdedRelu", "alpha"}, all_floating, thresholded_relu),
    unary({"Shrink", "bias lambd"}, all_numeric, shrink),
    unary({"HardSigmoid", "alpha beta"}, all_floating, hard_sigmoid),
    unary({"Swish", "alpha"}, all_floating, swish),
    unary({"Gelu", "approximate"}, all_floating, gelu),
    unary("IsNaN", floating_to_bool, floats<is_nan>),
    unary({"IsInf", "detect_negative detect_positive"}, floating_to_bool, is_infinite),
    unary("BitwiseNot", all_integers, bitwise_not),
    unary("Not", bool_to_bool, floats<logical_not>),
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

}  // namespace

std::span<const Operator> unary_operators() { return kOperators; }

}  // namespace twinfer::engine
