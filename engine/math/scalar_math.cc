#include "engine/math/scalar_math.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace twinfer::engine::math {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// Beyond these, a square is lost in rounding beside 1, or 1 beside a square.
constexpr double kTiny = 0x1p-28;
constexpr double kHuge = 0x1p28;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

/// Taylor's series, for |x| <= 1/2.
double expm1_near_zero(double x) {
  double sum = 1;
  for (int n = 16; n > 1; --n) sum = 1 + sum * (x / n);
  return x * sum;
}

/// 1 + t/3 + t^2/5 + ..., for |t| <= 0.04.
double odd_reciprocal_series(double t) {
  double sum = 0;
  for (int n = 23; n > 0; n -= 2) sum = sum * t + 1.0 / n;
  return sum;
}

/// log((1 + s) / (1 - s)), for |s| <= 0.18.
double log_of_ratio(double s) { return 2 * s * odd_reciprocal_series(s * s); }

/// For |x| <= 1. Halving the angle twice brings it within reach of the series.
double atan_near_zero(double x) {
  for (int i = 0; i < 2; ++i) x /= 1 + std::sqrt(1 + x * x);
  return 4 * x * odd_reciprocal_series(-x * x);
}

/// exp(x) / 2, which stays finite for a little longer than exp(x).
double half_exp(double x) {
  const double root = exp(x / 2);
  return root / 2 * root;
}

double integer_power(double x, int exponent) {
  double result = 1;
  for (int bits = std::abs(exponent); bits > 0; bits >>= 1, x *= x) {
    if (bits % 2 == 1) result *= x;
  }
  return exponent < 0 ? 1 / result : result;
}

/// A series of positive terms, for |x| < 2.
double erf_near_zero(double x) {
  double sum = 1;
  for (int n = 65; n > 1; n -= 2) sum = 1 + sum * (2 * x * x / n);
  return 2 * std::numbers::inv_sqrtpi * x * exp(-x * x) * sum;
}

/// Laplace's continued fraction, for x >= 2.
double erfc_tail(double x) {
  double fraction = x;
  for (int n = 60; n > 0; --n) fraction = x + 0.5 * n / fraction;
  return std::numbers::inv_sqrtpi * exp(-x * x) / fraction;
}

// The binary digits of 2/pi, after three words of zeros.
constexpr std::array<uint32_t, 41> kTwoOverPi{
    0,          0,          0,          0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0,
    0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea,
    0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41,
    0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b,
    0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};

struct Angle {
  unsigned quarter_turns;
  double remainder;  // Within pi/4 of zero.
};

/// Splits a finite x >= 0. Only the digits of 2/pi that matter modulo one turn are multiplied, so
/// huge angles lose nothing.
Angle reduce_angle(double x) {
  if (x <= std::numbers::pi / 4) return {0, x};
  const auto bits = std::bit_cast<uint64_t>(x);
  const std::array<uint64_t, 2> mantissa{bits & 0xffffffff, (bits >> 32 & 0xfffff) | 0x100000};
  const size_t first_digit = static_cast<size_t>(bits >> 52) + 96 - 1075 - 2;

  // x * 2/pi modulo 4, with 190 bits after the point, least significant word first.
  std::array<uint32_t, 6> product{};
  for (size_t m = 0; m < mantissa.size(); ++m) {
    uint64_t carry = 0;
    for (size_t i = 0; i + m < product.size(); ++i) {
      const size_t word = first_digit / 32 + 5 - i;
      const uint64_t pair = uint64_t{kTwoOverPi[word]} << 32 | kTwoOverPi[word + 1];
      carry += (pair << first_digit % 32 >> 32) * mantissa[m] + product[i + m];
      product[i + m] = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
  }
  const bool round_up = (product[5] >> 29 & 1) != 0;
  double fraction = 0;
  for (size_t i = 0; i < product.size(); ++i) {
    const uint32_t word = round_up ? ~product[i] : product[i];
    fraction = fraction * 0x1p-32 + (i == 5 ? word & 0x3fffffff : word);
  }
  return {(product[5] >> 30) + (round_up ? 1 : 0),
          fraction * 0x1p-30 * (round_up ? -std::numbers::pi : std::numbers::pi) / 2};
}

/// sin(x + quarter_turns * pi/2), for x >= 0.
double turned_sine(double x, unsigned quarter_turns) {
  if (!(x < kInfinity)) return kNaN;
  const auto [turns, r] = reduce_angle(x);
  quarter_turns += turns;
  const bool cosine = quarter_turns % 2 == 1;
  double sum = 1;
  for (int n = cosine ? 18 : 19; n > 1; n -= 2) sum = 1 - sum * (r * r / (n * (n - 1)));
  if (!cosine) sum *= r;
  return quarter_turns % 4 < 2 ? sum : -sum;
}

}  // namespace

double exp(double x) {
  if (!(x < 710)) return x + kInfinity;
  if (x < -746) return 0;
  const double n = std::nearbyint(x * std::numbers::log2e);
  const int exponent = static_cast<int>(n);
  // Two factors reach the subnormals and the overflow.
  return (1 + expm1_near_zero(x - n * kLn2High - n * kLn2Low)) * power_of_two(exponent / 2) *
         power_of_two(exponent - exponent / 2);
}

double expm1(double x) { return std::abs(x) <= 0.5 ? expm1_near_zero(x) : exp(x) - 1; }

double log(double x) {
  if (x == 0) return -kInfinity;
  if (!(x > 0)) return kNaN;
  if (x == kInfinity) return x;
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  return exponent * kLn2High + (log_of_ratio((mantissa - 1) / (mantissa + 1)) + exponent * kLn2Low);
}

double log1p(double x) { return std::abs(x) < 0.29 ? log_of_ratio(x / (2 + x)) : log(1 + x); }

double pow(double x, double y) {
  if (y == 0 || x == 1) return 1;
  if (x != x || y != y) return kNaN;
  const bool whole = std::floor(y) == y;
  if (whole && y >= -1 && y <= 64) return integer_power(x, static_cast<int>(y));
  if (x < 0 && x > -kInfinity && !whole) return kNaN;
  const double base = std::abs(x);
  const double magnitude = base == 1 ? 1 : y == 0.5 ? std::sqrt(base) : exp(y * log(base));
  const bool odd = whole && std::floor(y / 2) != y / 2;
  return odd ? std::copysign(magnitude, x) : magnitude;
}

double tanh(double x) {
  const double shrunk = expm1(-2 * std::abs(x));
  return std::copysign(shrunk / (shrunk + 2), x);
}

double erf(double x) {
  return std::abs(x) < 2 ? erf_near_zero(x) : std::copysign(1 - erfc_tail(std::abs(x)), x);
}

double erfc(double x) { return x >= 2 ? erfc_tail(x) : 1 - erf(x); }

double sin(double x) { return std::signbit(x) ? -turned_sine(-x, 0) : turned_sine(x, 0); }

double cos(double x) { return turned_sine(std::abs(x), 1); }

double tan(double x) { return sin(x) / cos(x); }

double asin(double x) { return atan(x / std::sqrt((1 - x) * (1 + x))); }

double acos(double x) { return 2 * atan(std::sqrt((1 - x) / (1 + x))); }

double atan(double x) {
  if (std::abs(x) < kTiny) return x;
  if (std::abs(x) <= 1) return atan_near_zero(x);
  return (x < 0 ? -std::numbers::pi : std::numbers::pi) / 2 - atan_near_zero(1 / x);
}

double sinh(double x) {
  const double grown = expm1(std::abs(x));
  return std::copysign(grown < kHuge ? (grown + grown / (grown + 1)) / 2 : half_exp(std::abs(x)),
                       x);
}

double cosh(double x) {
  const double grown = exp(std::abs(x));
  return grown < kHuge ? (grown + 1 / grown) / 2 : half_exp(std::abs(x));
}

double asinh(double x) {
  const double size = std::abs(x);
  if (size < kTiny) return x;
  if (size > kHuge) return std::copysign(log(size) + std::numbers::ln2, x);
  return std::copysign(log1p(size + x * x / (1 + std::sqrt(1 + x * x))), x);
}

double acosh(double x) {
  if (!(x >= 1)) return kNaN;
  return x > kHuge ? log(x) + std::numbers::ln2 : log1p(x - 1 + std::sqrt((x - 1) * (x + 1)));
}

double atanh(double x) {
  const double size = std::abs(x);
  return size < kTiny ? x : std::copysign(log1p(2 * size / (1 - size)) / 2, x);
}

}  // namespace twinfer::engine::math
