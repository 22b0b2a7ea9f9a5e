// Elementary functions of vectors. tools/fit_polynomials.py gives the fitted coefficients, and
// docs/numerics.md the error bounds. None takes a sign from a value that may be NaN.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

// Highest power first.
constexpr float kExp[] = {0.00139012863F, 0.00836314447F, 0.0416668542F, 0.166665778F, 0.5F};
constexpr float kTanh[] = {-0.00609694654F, 0.0209973622F, -0.0538509563F, 0.133327708F,
                           -0.333333284F};
constexpr float kErf[] = {7.85386146e-05F, -0.000801019371F, 0.00518832775F, -0.026853811F,
                          0.112835854F,    -0.37612626F,     1.12837911F};
constexpr float kTail[] = {0.0360362194F, -0.158713296F, 0.208964109F, -0.0560954735F,
                           0.12984322F,   0.0995231196F, 0.120816886F, 0.119625166F};

// These are Taylor series, in the square of their variable and less their first term.
constexpr float kTwiceAtanh[] = {2.F / 15, 2.F / 13, 2.F / 11, 2.F / 9, 2.F / 7, 2.F / 5, 2.F / 3};
constexpr float kSine[] = {1.F / 362880, -1.F / 5040, 1.F / 120, -1.F / 6};
constexpr float kCosine[] = {-1.F / 3628800, 1.F / 40320, -1.F / 720, 1.F / 24, -1.F / 2};

constexpr float kAtan[] = {-1.F / 19, 1.F / 17, -1.F / 15, 1.F / 13, -1.F / 11,
                           1.F / 9,   -1.F / 7, 1.F / 5,   -1.F / 3};

template <class V, float kValue>
[[gnu::always_inline]] inline Float<V> constant() {
  static constexpr float kStored = kValue;  // NOLINT(bugprone-dynamic-static-initializers)
  return V::constant(kStored);
}

template <class V, size_t kCount>
[[gnu::always_inline]] inline Float<V> polynomial(const float (&coefficients)[kCount], Float<V> x) {
  Float<V> sum = V::constant(coefficients[0]);
  for (size_t i = 1; i < kCount; ++i) sum = V::mul_add(sum, x, V::constant(coefficients[i]));
  return sum;
}

template <class V>
Float<V> magnitude(Float<V> x) {
  return __builtin_bit_cast(Float<V>, __builtin_bit_cast(typename V::Bits, x) & 0x7fffffffU);
}

/// 2^(n - 127), from the low bits of n.
template <class V>
Float<V> power_of_two(typename V::Bits n) {
  return __builtin_bit_cast(Float<V>, n << 23);
}

/// exp(x) = fraction * 2^n.
template <class V, int kBias>
struct SplitExp {
  [[gnu::always_inline]] explicit SplitExp(Float<V> x) {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
    const Float<V> shifter = constant<V, 0x1.8p23F + kBias>();
    const Float<V> shifted = V::mul_add(x, constant<V, 1.44269504F>(), shifter);
    const Float<V> n = shifted - shifter;
    // ln 2 in two parts, the first short enough that its product with n is exact.
    const Float<V> r = V::mul_add(n, constant<V, -1.42860682e-6F>(),
                                  V::mul_add(n, constant<V, -0.693145752F>(), x));
    const Float<V> one = constant<V, 1.F>();
    fraction = V::mul_add(V::mul_add(polynomial<V>(kExp, r), r, one), r, one);
    biased_n = __builtin_bit_cast(typename V::Bits, shifted);
  }

  Float<V> fraction;
  typename V::Bits biased_n;  // In its low 22 bits.
};

template <class V>
[[gnu::always_inline]] inline Float<V> exp(Float<V> x) {
  // 2^n is applied in halves, since it may be subnormal or too large by itself.
  const SplitExp<V, 254> split(V::capped(V::floored(x, V::splat(-104)), V::splat(89)));
  const typename V::Bits half = split.biased_n >> 1;
  return split.fraction * power_of_two<V>(half) * power_of_two<V>(split.biased_n - half);
}

/// A quicker exp for x <= 0, which gives 0 in place of a subnormal.
template <class V>
[[gnu::always_inline]] inline Float<V> decay(Float<V> x) {
  const SplitExp<V, 127> split(x);
  return x < constant<V, -87.33F>() ? Float<V>{} : split.fraction * power_of_two<V>(split.biased_n);
}

/// 1 / (1 + exp(x)), with both sides over 2^32, so that exp cannot overflow before the result is 0.
template <class V>
[[gnu::always_inline]] inline Float<V> sigmoid_of_minus(Float<V> x) {
  const SplitExp<V, 127 - 32> split(
      V::capped(V::floored(x, constant<V, -18.F>()), constant<V, 105.F>()));
  const Float<V> one = constant<V, 0x1p-32F>();
  return one / V::mul_add(split.fraction, power_of_two<V>(split.biased_n), one);
}

template <class V>
[[gnu::always_inline]] inline Float<V> tanh(Float<V> x) {
  const Float<V> square = x * x;
  const Float<V> near_zero =
      x * V::mul_add(polynomial<V>(kTanh, square), square, constant<V, 1.F>());
  const Float<V> small = decay<V>(-2 * magnitude<V>(x));
  const Float<V> far = (1 - small) / (1 + small);
  return magnitude<V>(x) < 0.625F ? near_zero : x < 0 ? -far : far;
}

/// The chance that a standard normal variable is above `a`, for a >= 0.
template <class V>
[[gnu::always_inline]] inline Float<V> normal_tail(Float<V> a) {
  const Float<V> one = constant<V, 1.F>();
  const Float<V> t = one / V::mul_add(a, constant<V, 0.3F>(), one);
  return t * polynomial<V>(kTail, t) * decay<V>(constant<V, -0.5F>() * a * a);
}

template <class V>
[[gnu::always_inline]] inline Float<V> erf(Float<V> x) {
  const Float<V> far = 1 - 2 * normal_tail<V>(magnitude<V>(x) * 1.41421356F);
  return magnitude<V>(x) < 1 ? x * polynomial<V>(kErf, x * x) : x < 0 ? -far : far;
}

template <class V>
[[gnu::always_inline]] inline Float<V> gelu(Float<V> x) {
  const Float<V> tail = normal_tail<V>(magnitude<V>(x));
  return x * (x < 0 ? tail : constant<V, 1.F>() - tail);
}

template <class V>
[[gnu::always_inline]] inline Float<V> gelu_tanh(Float<V> x) {
  return x * sigmoid_of_minus<V>(
                 x * V::mul_add(x * x, constant<V, -0.0713548163F>(), constant<V, -1.59576912F>()));
}

/// log(1 + f), for f from -0.3 to 1. It is 2 atanh(s), where s = f / (2 + f) and so 2 s = f - s f.
template <class V>
[[gnu::always_inline]] inline Float<V> log1p_near_zero(Float<V> f) {
  const Float<V> s = f / (2 + f);
  const Float<V> square = s * s;
  return V::mul_add(s, V::mul_add(polynomial<V>(kTwiceAtanh, square), square, -f), f);
}

/// A positive, finite x as m 2^n, with m from sqrt(1/2) to sqrt(2).
template <class V>
struct SplitLog {
  [[gnu::always_inline]] explicit SplitLog(Float<V> x) {
    using Int = typename V::Int;
    constexpr uint32_t kRootOfHalf = 0x3f3504f3;
    const Int is_subnormal = x < 0x1p-126F;
    const auto bits =
        __builtin_bit_cast(typename V::Bits, is_subnormal ? x * 0x1p23F : x) - kRootOfHalf;
    m = __builtin_bit_cast(Float<V>, (bits & 0x7fffff) + kRootOfHalf);
    n = __builtin_convertvector((__builtin_bit_cast(Int, bits) >> 23) - (is_subnormal & 23),
                                Float<V>);
  }

  Float<V> m;
  Float<V> n;
};

template <class V>
[[gnu::always_inline]] inline Float<V> log(Float<V> x) {
  constexpr float kInfinity = __builtin_inff();
  const auto [m, n] = SplitLog<V>(x);
  const Float<V> y =
      V::mul_add(n, constant<V, 0.693145752F>(),
                 V::mul_add(n, constant<V, 1.42860682e-6F>(), log1p_near_zero<V>(m - 1)));
  const Float<V> special = x == 0 ? V::splat(-kInfinity) : x < 0 ? V::splat(__builtin_nanf("")) : x;
  return ((x > 0) & (x < kInfinity)) ? y : special;
}

/// To the nearest whole number, with ties to even.
template <class V>
[[gnu::always_inline]] inline Float<V> round(Float<V> x) {
  using Bits = typename V::Bits;
  const Float<V> size = magnitude<V>(x);
  const Bits sign = __builtin_bit_cast(Bits, x) & 0x80000000U;
  const auto whole = __builtin_bit_cast(Bits, size + 0x1p23F - 0x1p23F);
  return size < 0x1p23F ? __builtin_bit_cast(Float<V>, whole | sign) : x;
}

/// In float64, so that a power which float32 can hold, such as 3^2, is exact.
template <class V>
[[gnu::always_inline]] inline Float<V> pow(Float<V> x, Float<V> y) {
  using Bits = typename V::Bits;
  using Wide = typename Lanes<double, V::kLanes>::Type;
  constexpr float kInfinity = __builtin_inff();
  constexpr double kLn2 = 0.6931471805599453;
  const Float<V> size = magnitude<V>(x);
  const auto [m, n] = SplitLog<V>(size);
  const Wide s = (__builtin_convertvector(m, Wide) - 1) / (__builtin_convertvector(m, Wide) + 1);
  const Wide square = s * s;
  Wide series = square / 15;
  for (int i = 13; i > 1; i -= 2) series = (series + 1.0 / i) * square;
  const Wide logarithm = __builtin_convertvector(n, Wide) + (series + 1) * s * (2 / kLn2);
  const Wide exponent = logarithm * __builtin_convertvector(y, Wide);

  const Float<V> rough = size == 0          ? y * -kInfinity
                         : size < kInfinity ? __builtin_convertvector(exponent, Float<V>)
                                            : y * size;
  const Float<V> shifted = rough + (0x1.8p23F + 254);
  const Wide rest = (exponent - __builtin_convertvector(shifted - (0x1.8p23F + 254), Wide)) * kLn2;
  Wide fraction = Wide{} + 1;
  for (int i = 10; i > 0; --i) fraction = fraction * (rest * (1.0 / i)) + 1;
  const auto biased = __builtin_bit_cast(Bits, shifted);
  Float<V> power = __builtin_convertvector(fraction, Float<V>) * power_of_two<V>(biased >> 1) *
                   power_of_two<V>(biased - (biased >> 1));
  power = rough > 129 ? V::splat(kInfinity) : rough < -151 ? Float<V>{} : power;
  power = ((size == 1) | (y == 0)) ? V::splat(1) : power;

  const auto is_whole = round<V>(y) == y;
  const auto is_odd = is_whole & (round<V>(0.5F * y) != 0.5F * y);
  power = (is_odd & (__builtin_bit_cast(typename V::Int, x) < 0)) ? -power : power;
  return ((x < 0) & (size < kInfinity) & ~is_whole) ? V::splat(__builtin_nanf("")) : power;
}

/// From the nearest of the angles 0, pi / 4 and pi / 2.
template <class V>
[[gnu::always_inline]] inline Float<V> atan(Float<V> x) {
  const Float<V> size = magnitude<V>(x);
  const Float<V> one = constant<V, 1.F>();
  const auto is_small = size < 0.41421356F;
  const auto is_large = size > 2.41421356F;
  const Float<V> t = (is_small   ? size
                      : is_large ? -one
                                 : size - one) /
                     (is_small   ? one
                      : is_large ? size
                                 : size + one);
  const Float<V> quarters = is_small ? Float<V>{} : is_large ? one + one : one;
  const Float<V> square = t * t;
  // pi / 4 in two parts.
  const Float<V> y =
      quarters * 0.785398185F +
      (V::mul_add(polynomial<V>(kAtan, square) * square, t, quarters * -2.18556950e-8F) + t);
  return x < 0 ? -y : x == 0 ? x : y;
}

/// sin(x + kQuarterTurns pi / 2), for |x| up to kLargestKernelAngle.
template <class V, uint32_t kQuarterTurns>
[[gnu::always_inline]] inline Float<V> sine(Float<V> x) {
  using Bits = typename V::Bits;
  const Float<V> shifter = constant<V, 0x1.8p23F>();
  const Float<V> shifted = V::mul_add(x, constant<V, 0.636619772F>(), shifter);
  const Float<V> n = shifted - shifter;
  // pi / 2 in four parts. The first three have 12 bits, like n, so their products with it are
  // exact.
  Float<V> r = V::mul_add(n, constant<V, -0x1.92p0F>(), x);
  r = V::mul_add(n, constant<V, -0x1.fb4p-12F>(), r);
  r = V::mul_add(n, constant<V, -0x1.444p-24F>(), r);
  r = V::mul_add(n, constant<V, -0x1.68c234p-39F>(), r);
  const Float<V> square = r * r;
  const Float<V> one = constant<V, 1.F>();
  const Bits quadrant = __builtin_bit_cast(Bits, shifted) + kQuarterTurns;
  const Float<V> y = (quadrant & 1) != 0
                         ? V::mul_add(polynomial<V>(kCosine, square), square, one)
                         : r * V::mul_add(polynomial<V>(kSine, square), square, one);
  return __builtin_bit_cast(Float<V>, __builtin_bit_cast(Bits, y) ^ (quadrant & 2) << 30);
}

template <class V>
[[gnu::always_inline]] inline Float<V> softplus(Float<V> x) {
  return V::at_least(x, Float<V>{}) + log1p_near_zero<V>(exp<V>(-magnitude<V>(x)));
}

/// x tanh(log(1 + e)), where e = exp(x). That tanh is n / (n + 2), where n = e (e + 2).
template <class V>
[[gnu::always_inline]] inline Float<V> mish(Float<V> x) {
  // Far below zero it is x exp(x). A subnormal exp(x) would lose digits, so it is applied in
  // halves.
  const auto is_in_tail = x < -87;
  const Float<V> e = exp<V>(is_in_tail ? 0.5F * x : V::at_most(x, constant<V, 20.F>()));
  const Float<V> n = e * (e + 2);
  return is_in_tail ? x * e * e : x * (n / (n + 2));
}

/// exp(x) - 1 for x <= 0, by way of tanh(x / 2), so that nothing cancels.
template <class V>
[[gnu::always_inline]] inline Float<V> expm1_of_negative(Float<V> x) {
  const Float<V> t = tanh<V>(0.5F * x);
  return (t + t) / (1 - t);
}

}  // namespace twinfer::engine::kernels
