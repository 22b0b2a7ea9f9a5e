#include "engine/quant/decimal.h"

#include <charconv>
#include <cmath>
#include <cstdint>

namespace twinfer::engine::quant {
namespace {

constexpr int kLargestExponent = 100;

/// float64 leaves so many digits to spare that its rounding errors cannot change a float32 that
/// was written with nine.
double times_power_of_ten(double number, int exponent) {
  double power = 1;
  for (int i = 0; i < std::abs(exponent); ++i) power *= 10;
  return exponent < 0 ? number / power : number * power;
}

/// `exponent` is that of the first digit.
std::string with_point(std::string digits, int exponent) {
  const bool is_plain = exponent >= -4 && exponent < 9;
  if (is_plain && exponent < 0) digits.insert(0, static_cast<size_t>(-exponent), '0');
  const size_t whole = is_plain && exponent > 0 ? static_cast<size_t>(exponent) + 1 : 1;
  if (digits.size() > whole) {
    digits.insert(whole, ".");
  } else {
    digits.resize(whole, '0');
  }
  return is_plain ? digits : digits + 'e' + std::to_string(exponent);
}

}  // namespace

std::string to_decimal(float number) {
  if (std::signbit(number)) return '-' + to_decimal(-number);
  if (number == 0) return "0";
  int exponent = 0;
  while (times_power_of_ten(number, -exponent) >= 10) ++exponent;
  while (times_power_of_ten(number, -exponent) < 1) --exponent;
  for (int last = exponent;; --last) {
    const auto rounded = static_cast<uint64_t>(std::floor(times_power_of_ten(number, -last) + 0.5));
    const std::string digits = std::to_string(rounded);
    std::string text = with_point(digits.substr(0, digits.find_last_not_of('0') + 1),
                                  last + static_cast<int>(digits.size()) - 1);
    if (parse_decimal(text) == number) return text;
  }
}

std::optional<float> parse_decimal(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  int exponent = 0;
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + mark + 1, end, exponent);
    if (error != std::errc() || stop != end) return std::nullopt;
    text = text.substr(0, mark);
  }
  if (exponent < -kLargestExponent || exponent > kLargestExponent || text.size() > kLargestExponent)
    return std::nullopt;

  const size_t point = text.find('.');
  double digits = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (text[i] < '0' || text[i] > '9') return std::nullopt;
    digits = digits * 10 + (text[i] - '0');
    exponent -= i > point ? 1 : 0;
  }
  const auto number = static_cast<float>(times_power_of_ten(digits, exponent));
  if (text.empty() || text == "." || !std::isfinite(number)) return std::nullopt;
  return is_negative ? -number : number;
}

}  // namespace twinfer::engine::quant
