#include "native/cli/findings.h"

#include <charconv>

#include "native/io/elements.h"

namespace twinfer::cli {
namespace {

/// Widening 0.1F would give 0.10000000149011612.
double shortest_decimal(float value) {
  std::array<char, 32> digits{};
  double number = value;
  std::from_chars(digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr, number);
  return number;
}

template <class Element, class Convert = std::identity>
std::vector<Printed> converted_numbers(Tensor tensor, Convert convert = {}) {
  std::vector<Printed> numbers;
  for (const Element element : elements_of<Element>(tensor)) numbers.emplace_back(convert(element));
  return numbers;
}

}  // namespace

std::optional<std::vector<Printed>> values_in(const Runtime& runtime, const Tensor& tensor) {
  const ElementType type = tensor.type();
  if (type == ElementType::string) {
    std::vector<Printed> texts;
    for (const std::string_view text : tensor.strings()) texts.emplace_back(std::string(text));
    return texts;
  }
  if (!holds_numbers(type)) return std::nullopt;
  if (type == ElementType::float64) return converted_numbers<double>(tensor);
  if (type == ElementType::uint64) return converted_numbers<std::uint64_t>(tensor);
  if (type == ElementType::boolean)
    return converted_numbers<std::uint8_t>(tensor, [](std::uint8_t byte) { return byte != 0; });
  if (is_floating(type))
    return converted_numbers<float>(experimental::cast(runtime, tensor, ElementType::float32),
                                    shortest_decimal);
  return converted_numbers<std::int64_t>(experimental::cast(runtime, tensor, ElementType::int64));
}

}  // namespace twinfer::cli
