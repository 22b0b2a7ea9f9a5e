// Functions of one element: math and logic.
#include <cmath>

#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/elementwise/binary.h"
#include "engine/ops/elementwise/unary.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

// These few from <cmath> are exact, and so the same everywhere.
double absolute(double x) { return std::fabs(x); }
double square_root(double x) { return std::sqrt(x); }
double round_down(double x) { return std::floor(x); }
double round_upward(double x) { return std::ceil(x); }
double round_to_even(double x) { return std::nearbyint(x); }

double negate(double x) { return -x; }
double reciprocal(double x) { return 1 / x; }
double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x; }
double is_nan(double x) { return x != x ? 1 : 0; }
double logical_not(double x) { return x == 0 ? 1 : 0; }

int64_t negate_integer(int64_t x, bool /*negative*/) {
  return static_cast<int64_t>(0 - static_cast<uint64_t>(x));
}
int64_t absolute_integer(int64_t x, bool negative) {
  return negative ? negate_integer(x, true) : x;
}
int64_t sign_integer(int64_t x, bool negative) { return negative ? -1 : x != 0 ? 1 : 0; }

void is_infinite(const Invocation& call) {
  const bool negative = call.attributes.flag("detect_negative", true);
  const bool positive = call.attributes.flag("detect_positive", true);
  map<double>(call, [&](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

void bitwise_not(const Invocation& call) {
  map<int64_t>(call, [](int64_t x) { return ~x; });
}

void floating_to_bool(const Inference& node) {
  each_floating(node);
  node.outputs[0].type = ElementType::boolean;
}

void bool_to_bool(const Inference& node) {
  if (node.type(0) != ElementType::boolean) reject({"it takes bool, not ", node.type(0)});
  like_first(node);
}

constexpr std::array kOperators{
    unary("Abs", all_numeric, numbers<absolute, absolute_integer>),
    unary("Neg", all_numeric, numbers<negate, negate_integer>),
    unary("Sign", all_numeric, numbers<sign, sign_integer>),
    unary("Sqrt", all_floating, floats<square_root>),
    unary("Reciprocal", all_floating, floats<reciprocal>),
    unary("Floor", all_floating, floats<round_down>),
    unary("Ceil", all_floating, floats<round_upward>),
    unary("Round", all_floating, floats<round_to_even>),
    unary("Exp", all_floating, floats<math::exp>),
    unary("Log", all_floating, floats<math::log>),
    unary("Sin", all_floating, floats<math::sin>),
    unary("Cos", all_floating, floats<math::cos>),
    unary("Atan", all_floating, floats<math::atan>),
    unary("Tanh", all_floating, floats<math::tanh>),
    unary("Erf", all_numeric, floats<math::erf>),
    unary("IsNaN", floating_to_bool, floats<is_nan>),
    unary({"IsInf", "detect_negative detect_positive"}, floating_to_bool, is_infinite),
    unary("Not", bool_to_bool, floats<logical_not>),
};

constexpr auto kRareOperators = std::to_array<Operator>({
    unary("Tan", all_floating, floats<math::tan>),
    unary("Asin", all_floating, floats<math::asin>),
    unary("Acos", all_floating, floats<math::acos>),
    unary("Sinh", all_floating, floats<math::sinh>),
    unary("Cosh", all_floating, floats<math::cosh>),
    unary("Asinh", all_floating, floats<math::asinh>),
    unary("Acosh", all_floating, floats<math::acosh>),
    unary("Atanh", all_floating, floats<math::atanh>),
    unary("BitwiseNot", all_integers, bitwise_not),
    unary("Expm1", all_floating, floats<math::expm1>),
    unary("Log1p", all_floating, floats<math::log1p>),
});

}  // namespace

std::span<const Operator> unary_operators() { return kOperators; }
std::span<const Operator> rare_unary_operators() { return kRareOperators; }

}  // namespace twinfer::engine
