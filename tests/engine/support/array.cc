#include "tests/engine/support/array.h"

#include <algorithm>
#include <cstring>
#include <ostream>
#include <stdexcept>

namespace twinfer::test {
namespace {

/// Calls `visit` with a zero of the C++ type that holds an element.
template <class Visit>
void with_element(ElementType type, const Visit& visit) {
  using enum ElementType;
  if (type == float32) return visit(float{});
  if (type == float64) return visit(double{});
  if (type == int8) return visit(int8_t{});
  if (type == int16) return visit(int16_t{});
  if (type == int32) return visit(int32_t{});
  if (type == int64) return visit(int64_t{});
  if (type == uint8 || type == boolean) return visit(uint8_t{});
  if (type == uint16) return visit(uint16_t{});
  if (type == uint32) return visit(uint32_t{});
  if (type == uint64) return visit(uint64_t{});
  throw std::invalid_argument("an Array cannot convert " + std::string(name_of(type)));
}

template <class Element>
Array array_of(ElementType type, Sizes shape, const std::vector<Element>& elements) {
  Array array{type, std::move(shape)};
  if (elements.size() != array.size()) throw std::invalid_argument("the numbers do not fit");
  const auto* start = reinterpret_cast<const char*>(elements.data());
  array.bytes.assign(start, start + elements.size() * sizeof(Element));
  return array;
}

}  // namespace

Array Array::of(ElementType type, Sizes shape, const std::vector<double>& numbers) {
  Array array;
  with_element(type, [&]<class Element>(Element) {
    array = array_of(type, std::move(shape), std::vector<Element>(numbers.begin(), numbers.end()));
  });
  return array;
}

Array Array::floats(Sizes shape, const std::vector<float>& numbers) {
  return array_of(ElementType::float32, std::move(shape), numbers);
}

Array Array::integers(const Sizes& numbers) {
  return array_of(ElementType::int64, {std::ssize(numbers)}, numbers);
}

Array Array::random(Sizes shape, uint32_t seed, float low, float high) {
  std::vector<float> numbers(Array{.shape = shape}.size());
  // Knuth's linear congruential generator. The standard's distributions differ between libraries.
  uint64_t state = (seed + uint64_t{1}) * 0x9e3779b97f4a7c15;
  for (float& number : numbers) {
    state = state * 6364136223846793005 + 1442695040888963407;
    number = low + (high - low) * (static_cast<float>(state >> 40) * 0x1p-24F);
  }
  return floats(std::move(shape), numbers);
}

Array Array::copy_of(const Tensor& tensor) {
  const auto* start = reinterpret_cast<const char*>(tensor.bytes().data());
  return {tensor.type(),
          {tensor.shape().begin(), tensor.shape().end()},
          {start, start + tensor.bytes().size()}};
}

Tensor Array::to_tensor(const Runtime& runtime) const {
  Tensor tensor = runtime.create_tensor(type, shape);
  std::ranges::copy(std::as_bytes(std::span(bytes)), tensor.bytes().begin());
  return tensor;
}

size_t Array::size() const {
  size_t count = 1;
  for (const int64_t length : shape) count *= static_cast<size_t>(length);
  return count;
}

std::vector<double> Array::numbers() const {
  std::vector<double> numbers(size());
  with_element(type, [&](auto element) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&element, bytes.data() + i * sizeof element, sizeof element);
      numbers[i] = static_cast<double>(element);
    }
  });
  return numbers;
}

bool operator==(const Array& a, const Array& b) {
  return a.type == b.type && a.shape == b.shape && a.bytes == b.bytes;
}

std::ostream& operator<<(std::ostream& stream, const Array& array) {
  constexpr size_t kMostShown = 20;
  stream << name_of(array.type) << " [";
  for (size_t i = 0; i < array.shape.size(); ++i) stream << (i > 0 ? "," : "") << array.shape[i];
  stream << ']';
  const std::vector<double> numbers = array.numbers();
  stream.precision(9);
  for (size_t i = 0; i < std::min(numbers.size(), kMostShown); ++i) stream << ' ' << numbers[i];
  return stream << (numbers.size() > kMostShown ? " ..." : "");
}

}  // namespace twinfer::test
