#include "engine/core/comparison.h"

#include <cmath>
#include <cstdio>

#include "engine/core/conversion.h"
#include "engine/core/message.h"
#include "engine/core/strings.h"

namespace twinfer::engine {
namespace {

bool has_fractions(ElementType type) { return is_floating(type) || is_narrow_float(type); }

std::string element_text(const TensorView& tensor, size_t index) {
  if (tensor.type == ElementType::string) return compose({Quoted{Strings(tensor)[index]}});
  if (!has_fractions(tensor.type)) {
    const auto bits = element_at<int64_t>(tensor, index);
    return tensor.type == ElementType::uint64 ? std::to_string(static_cast<uint64_t>(bits))
                                              : std::to_string(bits);
  }
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.9g", element_at<double>(tensor, index));
  return text.data();
}

}  // namespace

std::string difference(const TensorView& actual, const TensorView& expected, double absolute,
                       double relative) {
  if (actual.type != expected.type || Shape(actual.shape) != Shape(expected.shape)) {
    return compose(
        {"it is ", actual.type, " ", actual.shape, ", not ", expected.type, " ", expected.shape});
  }
  const auto is_close = [&](size_t i) {
    if (actual.type == ElementType::string) return Strings(actual)[i] == Strings(expected)[i];
    if (!has_fractions(actual.type))
      return element_at<int64_t>(actual, i) == element_at<int64_t>(expected, i);
    const auto a = element_at<double>(actual, i);
    const auto b = element_at<double>(expected, i);
    if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (a != a && b != b);
    return std::fabs(a - b) <= absolute + relative * std::fabs(b);
  };
  size_t count = 0;
  size_t first = 0;
  for (size_t i = actual.size(); i-- > 0;) {
    if (is_close(i)) continue;
    first = i;
    ++count;
  }
  if (count == 0) return {};
  const Strides strides = dense_strides(actual.shape);
  Shape place;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    place.push_back(static_cast<int64_t>(first) / strides[axis] % actual.shape[axis]);
  }
  return compose({count, " of ", actual.size(), " elements differ; at ", place, " it is ",
                  element_text(actual, first), ", not ", element_text(expected, first)});
}

}  // namespace twinfer::engine
