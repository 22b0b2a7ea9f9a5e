#include "native/cli/option_values.h"

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>

#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

[[noreturn]] void reject(std::string_view word, const std::string& wanted) {
  throw Error(ErrorCode::invalid_argument, in_quotes(word) + " is not " + wanted);
}

template <class Printed>
std::optional<Printed> whole_word_as(std::string_view word) {
  Printed number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc{} && end == word.data() + word.size() ? std::optional(number)
                                                                  : std::nullopt;
}

}  // namespace

std::vector<std::string> split(std::string_view word, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char letter : word) {
    if (separators.find(letter) != std::string_view::npos) {
      parts.emplace_back();
    } else if (letter != ' ') {
      parts.back() += letter;
    }
  }
  return parts;
}

std::int64_t parse_count(std::string_view word, std::int64_t least, std::int64_t most) {
  const auto count = whole_word_as<std::int64_t>(word);
  if (!count || count < least || count > most)
    reject(word, "a count from " + std::to_string(least) + " to " + std::to_string(most));
  return *count;
}

double parse_number(std::string_view word) {
  const auto number = whole_word_as<double>(word);
  if (!number || !(std::abs(*number) <= FLT_MAX)) reject(word, "a number");
  return *number;
}

std::int64_t parse_limit(std::string_view word, double parts) {
  const double number = parse_number(word);
  if (number < 0 || number > 1e9) reject(word, "a number from 0 to 1e9");
  return std::max<std::int64_t>(std::llround(number * parts), number > 0 ? 1 : 0);
}

std::vector<float> parse_numbers(std::string_view word) {
  std::vector<float> numbers;
  for (const std::string& part : split(word, ","))
    numbers.push_back(static_cast<float>(parse_number(part)));
  return numbers;
}

media::ImageSize parse_image_size(std::string_view word) {
  const std::vector<std::string> sides = split(word, "xX");
  if (sides.size() > 2) reject(word, "WIDTHxHEIGHT");
  return {parse_count(sides.front(), 1, media::kLongestImageSide),
          parse_count(sides.back(), 1, media::kLongestImageSide)};
}

ShapeChoice parse_shape(std::string_view word) {
  ShapeChoice choice;
  if (const size_t end = word.rfind('='); end != std::string_view::npos) {
    choice.name = word.substr(0, end);
    word.remove_prefix(end + 1);
  }
  if (word == "[]") return choice;
  if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
  for (const std::string& size : split(word, ",xX"))
    choice.sizes.push_back(parse_count(size, 0, INT32_MAX));
  return choice;
}

}  // namespace twinfer::cli
