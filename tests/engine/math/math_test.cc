// The error bounds of docs/numerics.md, against libm in long double. Each test prints what it
// measures. TWINFER_SAMPLES=3000000 measures closely.
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numbers>

#include "engine/math/scalar_math.h"
#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

namespace math = engine::math;
using Exact = long double;

uint64_t sample_count() {
  const char* wanted = std::getenv("TWINFER_SAMPLES");
  return wanted ? std::strtoull(wanted, nullptr, 10) : 3000;
}

/// From `low` to `high`: a third spread evenly over the range, and a third each over the bit
/// patterns of the negative and the positive numbers, which reaches every exponent.
template <class Real>
std::vector<Real> samples(double low, double high) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  std::vector<Real> points{static_cast<Real>(low), static_cast<Real>(high)};
  const auto add_pattern = [&](double sign, double from, double to, double fraction) {
    const auto first = std::bit_cast<Bits>(static_cast<Real>(from > 0 ? from : 0));
    const auto count = static_cast<double>(std::bit_cast<Bits>(static_cast<Real>(to)) - first);
    const Bits bits = first + static_cast<Bits>(count * fraction);
    if (to > 0) points.push_back(static_cast<Real>(sign * std::bit_cast<Real>(bits)));
  };
  const uint64_t count = sample_count() / 3;
  for (uint64_t i = 1; i <= count; ++i) {
    // Steps of the golden ratio leave no gaps, and favour no last bits.
    const double fraction = static_cast<double>(i * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
    points.push_back(static_cast<Real>(low * (1 - fraction) + high * fraction));
    if (high > 0) add_pattern(1, low, high, fraction);
    if (low < 0) add_pattern(-1, -high, -low, fraction);
  }
  return points;
}

/// In units of the last place of `exact`, as a Real.
template <class Real>
double ulps(Real actual, Exact exact) {
  using Limits = std::numeric_limits<Real>;
  if (std::isnan(actual) || std::isnan(exact)) {
    return std::isnan(actual) && std::isnan(exact) ? 0 : INFINITY;
  }
  if (std::isinf(actual) && actual == static_cast<Real>(exact)) return 0;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent));
}

/// The largest error seen, and where.
struct Worst {
  void note(double new_error, double x) {
    if (!(new_error <= error)) *this = {new_error, x};
  }
  void expect_within(double bound, const char* name, double low, double high) const {
    std::printf("%-10s from %-9.3g to %-9.3g %8.3g ULP at %.9g\n", name, low, high, error, at);
    EXPECT_LE(error, bound) << name << " at " << at;
  }

  double error = 0;
  double at = 0;
};

Exact sigmoid(Exact x) { return 1 / (1 + std::exp(-x)); }
Exact swish(Exact x) { return x * sigmoid(x); }
Exact gelu(Exact x) { return x * std::erfc(-x / std::numbers::sqrt2_v<Exact>) / 2; }
/// 1 + tanh(u) is 2 sigmoid(2u), which does not cancel.
Exact gelu_tanh(Exact x) {
  return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi_v<Exact>) * (x + 0.044715L * x * x * x));
}

Exact softplus(Exact x) { return std::log1p(std::exp(x)); }
Exact mish(Exact x) { return x * std::tanh(softplus(x)); }

/// "GeluTanh" is Gelu's approximation.
Model applying(const std::string& function, const std::vector<float>& points) {
  Model m(24);
  const Name x = m.input(Array::floats({std::ssize(points)}, points));
  m.output(function == "GeluTanh" ? m.op("Gelu", {x}, {{"approximate", "tanh"}})
                                  : m.op(function, {x}));
  return m;
}

/// The outputs of every instruction set and arithmetic.
std::vector<std::vector<double>> results_of(const Model& model) {
  std::vector<std::vector<double>> results;
  for (const SessionOptions& options : every_kernel_table()) {
    results.push_back(run(model, options)[0].numbers());
  }
  return results;
}

TEST(VectorMath, StaysWithinItsBounds) {
  const struct {
    const char* name;
    Exact (*exact)(Exact);
    double low;
    double high;
    double bound;
  } kCases[] = {
      {"Exp", expl, -110, 90, 1.5},
      {"Sigmoid", sigmoid, -110, 20, 3},
      {"Swish", swish, -87, 20, 4},
      {"Swish", swish, -110, -87, 60},
      {"Tanh", tanhl, -10, 10, 2},
      {"Erf", erfl, -5, 5, 3},
      {"Gelu", gelu, -1, 8, 10},
      {"Gelu", gelu, -4, -1, 14},
      {"Gelu", gelu, -13, -4, 80},
      {"GeluTanh", gelu_tanh, -1, 8, 4},
      {"GeluTanh", gelu_tanh, -4, -1, 25},
      {"GeluTanh", gelu_tanh, -10, -4, 250},
      {"Log", logl, 0, FLT_MAX, 1.5},
      {"Log", logl, 0.5, 2, 1.5},
      {"Sin", sinl, -7000, 7000, 3},
      {"Cos", cosl, -7000, 7000, 3},
      {"Sin", sinl, 0, FLT_MAX, 3},
      {"Cos", cosl, -FLT_MAX, 0, 3},
      {"Atan", atanl, -4, 4, 3},
      {"Atan", atanl, 0, FLT_MAX, 3},
      {"Softplus", softplus, -110, 100, 3},
      {"Mish", mish, -87, 100, 5},
      {"Mish", mish, -110, -87, 5},
      {"Elu", expm1l, -100, 0, 4},
  };
  for (const auto& [name, exact, low, high, bound] : kCases) {
    const std::vector<float> points = samples<float>(low, high);
    const auto results = results_of(applying(name, points));
    Worst worst;
    for (size_t i = 0; i < points.size(); ++i) {
      const Exact wanted = exact(points[i]);
      for (const std::vector<double>& result : results) {
        worst.note(ulps(static_cast<float>(result[i]), wanted), points[i]);
      }
    }
    worst.expect_within(bound, name, low, high);
  }
}

TEST(VectorMath, SinAndCosKeepTheirDigitsNextToEveryZero) {
  std::vector<float> points;
  for (int quarter = 1; quarter < 4200; ++quarter)
    points.push_back(static_cast<float>(quarter * std::numbers::pi / 2));
  for (const auto& [name, exact] : {std::pair{"Sin", &sinl}, {"Cos", &cosl}}) {
    Worst worst;
    for (const std::vector<double>& result : results_of(applying(name, points))) {
      for (size_t i = 0; i < points.size(); ++i)
        worst.note(ulps(static_cast<float>(result[i]), exact(points[i])), points[i]);
    }
    worst.expect_within(3, name, points.front(), points.back());
  }
}

TEST(VectorMath, ReachesItsLimitsInTheTails) {
  // An infinite limit stands for x itself.
  const struct {
    const char* name;
    double from;
    double limit;
  } kCases[] = {
      {"Exp", -110, 0},
      {"Sigmoid", -110, 0},
      {"Sigmoid", 20, 1},
      {"Tanh", -10, -1},
      {"Tanh", 10, 1},
      {"Erf", -5, -1},
      {"Erf", 5, 1},
      {"Swish", -110, 0},
      {"Gelu", -15, 0},
      {"GeluTanh", -11, 0},
      {"Swish", 20, INFINITY},
      {"Gelu", 8, INFINITY},
      {"GeluTanh", 8, INFINITY},
  };
  for (const auto& [name, from, limit] : kCases) {
    const auto points = from < 0 ? samples<float>(-FLT_MAX, from) : samples<float>(from, FLT_MAX);
    for (const std::vector<double>& result : results_of(applying(name, points))) {
      for (size_t i = 0; i < points.size(); ++i) {
        ASSERT_EQ(result[i], std::isinf(limit) ? points[i] : limit) << name << " at " << points[i];
      }
    }
  }
}

TEST(VectorMath, GeluIsOffByLessThanANormalNumberWhereItUnderflows) {
  for (const auto& [name, exact] : {std::pair{"Gelu", &gelu}, {"GeluTanh", &gelu_tanh}}) {
    const auto points = exact == &gelu ? samples<float>(-15, -13) : samples<float>(-11, -10);
    for (const std::vector<double>& result : results_of(applying(name, points))) {
      for (size_t i = 0; i < points.size(); i += 8) {
        ASSERT_NEAR(result[i], static_cast<double>(exact(points[i])), FLT_MIN) << name;
      }
    }
  }
}

TEST(VectorMath, SpecialValues) {
  const std::vector<float> points{NAN, kInfinity, -kInfinity, 0, -0.F};
  // ONNX defines the gated functions as products, and infinity times zero is NaN.
  const struct {
    const char* name;
    std::vector<float> expected;
  } kCases[] = {
      {"Exp", {NAN, kInfinity, 0, 1, 1}},
      {"Sigmoid", {NAN, 1, 0, 0.5F, 0.5F}},
      {"Tanh", {NAN, 1, -1, 0, -0.F}},
      {"Erf", {NAN, 1, -1, 0, -0.F}},
      {"Swish", {NAN, kInfinity, NAN, 0, -0.F}},
      {"HardSwish", {NAN, kInfinity, NAN, 0, -0.F}},
      {"Log", {NAN, kInfinity, NAN, -kInfinity, -kInfinity}},
      {"Sqrt", {NAN, kInfinity, NAN, 0, -0.F}},
      {"Sin", {NAN, NAN, NAN, 0, -0.F}},
      {"Cos", {NAN, NAN, NAN, 1, 1}},
      {"Mish", {NAN, kInfinity, NAN, 0, -0.F}},
      {"Elu", {NAN, kInfinity, -1, 0, -0.F}},
      {"Gelu", {NAN, kInfinity, NAN, 0, -0.F}},
      {"GeluTanh", {NAN, kInfinity, NAN, 0, -0.F}},
  };
  for (const auto& [name, expected] : kCases) {
    SCOPED_TRACE(name);
    expect_everywhere(applying(name, points), {Array::floats({5}, expected)});
  }
  expect_everywhere(applying("Exp", {90, 1e10F, FLT_MAX}),
                    {Array::floats({3}, {kInfinity, kInfinity, kInfinity})});
}

TEST(VectorMath, SoftmaxStaysWithinItsBound) {
  // x - max is rounded before its exponential, so the error grows with a row's spread and length.
  const struct {
    int64_t length;
    float spread;
    double bound;
  } kCases[] = {{7, 1, 5}, {1000, 2, 14}, {100, 16, 16}, {100, 80, 75}};
  for (const auto& [length, spread, bound] : kCases) {
    std::vector<float> points = samples<float>(-0.3 * spread, 0.7 * spread);
    const int64_t rows = std::ssize(points) / length;
    points.resize(static_cast<size_t>(rows * length));
    const Array input = Array::floats({rows, length}, points);
    Model m;
    m.output(m.op("Softmax", {m.input(input)}));
    const auto results = results_of(m);
    const std::vector<double> x = input.numbers();
    const auto width = static_cast<size_t>(length);
    Worst worst;
    for (size_t start = 0; start < x.size(); start += width) {
      Exact sum = 0;
      for (size_t i = start; i < start + width; ++i) sum += std::exp(Exact{x[i]});
      for (size_t i = start; i < start + width; ++i) {
        const Exact wanted = std::exp(Exact{x[i]}) / sum;
        for (const auto& result : results) {
          worst.note(ulps(static_cast<float>(result[i]), wanted), x[i]);
        }
      }
    }
    worst.expect_within(bound, "Softmax", 0, spread);
  }
}

TEST(VectorMath, SoftmaxOfSpecialValues) {
  const std::vector<float> kCases[][2] = {
      {{FLT_MAX, -FLT_MAX, FLT_MAX}, {0.5F, 0, 0.5F}},
      {{-FLT_MAX, -kInfinity, -FLT_MAX}, {0.5F, 0, 0.5F}},
      {{-1000, -2000, -kInfinity}, {1, 0, 0}},
      {{-kInfinity, -kInfinity, -kInfinity}, {NAN, NAN, NAN}},
      {{1, kInfinity, 2}, {NAN, NAN, NAN}},
      {{1, 2, NAN}, {NAN, NAN, NAN}},
  };
  for (const auto& [row, expected] : kCases) {
    expect_everywhere(applying("Softmax", row), {Array::floats({3}, expected)});
  }
}

struct ScalarFunction {
  const char* name;
  double (*own)(double);
  Exact (*exact)(Exact);
  double low;
  double high;
  double bound;  // In a double's last place. A float's is 2^29 of those.
};

const ScalarFunction kScalarFunctions[] = {
    {"exp", math::exp, expl, -750, 710, 2},
    {"expm1", math::expm1, expm1l, -40, 710, 4},
    {"log", math::log, logl, 0, DBL_MAX, 4},
    {"log", math::log, logl, 0.5, 2, 4},
    {"log1p", math::log1p, log1pl, -1, 4, 4},
    {"tanh", math::tanh, tanhl, -20, 20, 4},
    {"erf", math::erf, erfl, -7, 7, 8},
    {"erfc", math::erfc, erfcl, -7, 28, 1000},
    {"sin", math::sin, sinl, -100, 100, 4},
    {"cos", math::cos, cosl, -100, 100, 4},
    {"sin", math::sin, sinl, 100, DBL_MAX, 4},
    {"cos", math::cos, cosl, 100, DBL_MAX, 4},
    {"tan", math::tan, tanl, -100, 100, 8},
    {"asin", math::asin, asinl, -1, 1, 8},
    {"acos", math::acos, acosl, -1, 1, 8},
    {"atan", math::atan, atanl, -100, 100, 8},
    {"sinh", math::sinh, sinhl, -712, 712, 8},
    {"cosh", math::cosh, coshl, -712, 712, 8},
    {"asinh", math::asinh, asinhl, -100, 100, 8},
    {"acosh", math::acosh, acoshl, 1, 4, 8},
    {"acosh", math::acosh, acoshl, 4, DBL_MAX, 8},
    {"atanh", math::atanh, atanhl, -1, 1, 8},
};

TEST(ScalarMath, StaysWithinItsBounds) {
  for (const auto& [name, own, exact, low, high, bound] : kScalarFunctions) {
    Worst worst;
    for (const double x : samples<double>(low, high)) worst.note(ulps(own(x), exact(x)), x);
    worst.expect_within(bound, name, low, high);
  }
}

TEST(ScalarMath, PowStaysWithinItsBound) {
  Worst worst;
  const std::vector<double> bases = samples<double>(0, 100);
  constexpr double kExponents[] = {-300.5, -3, -1, -0.3, 0.5, 1.0 / 3, 2, 3, 7.7, 64, 65, 151};
  for (size_t i = 0; i < bases.size(); ++i) {
    const double y = kExponents[i / 2 % std::size(kExponents)];
    const double x = i % 5 == 0 ? -bases[i] : bases[i];
    worst.note(ulps(math::pow(x, y), std::pow(Exact{x}, Exact{y})), x);
  }
  worst.expect_within(1500, "pow", -100, 100);
}

/// Zeros and infinities must be libm's, signs included.
bool is_like(double own, Exact exact) {
  const auto rounded = static_cast<double>(exact);
  if (rounded == 0 || std::isinf(rounded)) {
    return own == rounded && std::signbit(own) == std::signbit(rounded);
  }
  return ulps(own, exact) < 2000;
}

TEST(ScalarMath, SpecialValuesAreThoseOfC) {
  std::vector<double> specials{NAN};
  for (const double x : {0., DBL_TRUE_MIN, 0.5, 1., 2., 3., 1001., 0x1p53, DBL_MAX, HUGE_VAL}) {
    specials.insert(specials.end(), {x, -x});
  }
  for (const double x : specials) {
    for (const ScalarFunction& function : kScalarFunctions) {
      EXPECT_TRUE(is_like(function.own(x), function.exact(x)))
          << function.name << '(' << x << ") is " << function.own(x);
    }
    for (const double y : specials) {
      EXPECT_TRUE(is_like(math::pow(x, y), std::pow(Exact{x}, Exact{y})))
          << "pow(" << x << ", " << y << ") is " << math::pow(x, y);
    }
  }
}

}  // namespace
}  // namespace twinfer::test
