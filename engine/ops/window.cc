#include "engine/ops/window.h"

#include "engine/core/message.h"

namespace twinfer::engine {

TapRange WindowAxis::taps_within(int64_t output, int64_t low, int64_t high) const {
  const auto first_at = [&](int64_t index) {
    return std::clamp<int64_t>((index - origin(output) + dilation - 1) / dilation, 0, kernel);
  };
  return {first_at(low), first_at(high)};
}

Window::Window(const Attributes& attributes, ShapeView kernel)
    : axes_(kernel.size()), rounds_up_(attributes.flag("ceil_mode")) {
  const auto check = [&](const char* name, ShapeView list, size_t count, int64_t least) {
    if (list.size() != count || std::ranges::any_of(list, [&](int64_t n) { return n < least; })) {
      reject({name, " ", list, " must be ", count, " numbers of at least ", least});
    }
    if (std::ranges::any_of(list, [](int64_t n) { return n > kMaxWindow; })) {
      fail(ErrorCode::limit_exceeded, {name, " ", list, " may be at most ", kMaxWindow});
    }
  };
  const auto item = [&](const char* name, size_t count, size_t index, int64_t least) {
    const ShapeView list = attributes.integers(name);
    if (list.empty()) return least;
    check(name, list, count, least);
    return list[index];
  };

  const std::string_view mode = attributes.text("auto_pad", "NOTSET");
  const bool uses_pads = mode == "NOTSET" || mode.empty();
  if (mode == "SAME_UPPER") {
    padding_ = Padding::same_upper;
  } else if (mode == "SAME_LOWER") {
    padding_ = Padding::same_lower;
  } else if (!uses_pads && mode != "VALID") {
    reject({"there is no auto_pad ", Quoted{mode}});
  }

  const size_t count = kernel.size();
  check("the kernel's shape", kernel, count, 1);
  for (size_t i = 0; i < count; ++i) {
    axes_[i] = {kernel[i], item("strides", count, i, 1), item("dilations", count, i, 1),
                uses_pads ? item("pads", 2 * count, i, 0) : 0,
                uses_pads ? item("pads", 2 * count, count + i, 0) : 0};
    check("the dilated kernel", Shape{axes_[i].extent()}, 1, 1);
  }
}

Dim Window::output_size(size_t axis, const Dim& input) const {
  const WindowAxis& window = axes_[axis];
  if (padding_ != Padding::given) return floor_div(input + (window.stride - 1), window.stride);
  const Dim slack = input + (window.pad_before + window.pad_after - window.extent());
  const Dim size = floor_div(slack + (rounds_up_ ? window.stride - 1 : 0), window.stride) + 1;
  if (!size.is_constant()) return rounds_up_ ? Dim::unknown() : size;
  if (size.value() < 1) {
    reject({"a window of ", window.extent(), " does not fit a dimension of ", input.value()});
  }
  // Rounding up never adds a window that starts past the input.
  return rounds_up_ && window.origin(size.value() - 1) >= input.value() ? size - 1 : size;
}

WindowAxis Window::placed(size_t axis, int64_t input) const {
  WindowAxis window = axes_[axis];
  if (padding_ == Padding::given) return window;
  const int64_t last_start = (input - 1) / window.stride * window.stride;
  const int64_t total = std::max<int64_t>(last_start + window.extent() - input, 0);
  window.pad_before = padding_ == Padding::same_upper ? total / 2 : total - total / 2;
  window.pad_after = total - window.pad_before;
  return window;
}

void Window::slide(ShapeView input, ShapeView output,
                   FunctionRef<void(std::span<const Tap>, double)> visit) const {
  const Strides output_strides = dense_strides(output);
  std::vector<Tap> taps;
  std::vector<Tap> shorter;
  for (size_t position = 0; position < element_count(output); ++position) {
    taps.assign(1, {0, 0});
    double padded_count = 1;
    for (size_t axis = 0; axis < rank(); ++axis) {
      const WindowAxis window = placed(axis, input[axis]);
      const int64_t at = static_cast<int64_t>(position) / output_strides[axis] % output[axis];
      const TapRange inside = window.taps_within(at, 0, input[axis]);
      padded_count *= static_cast<double>(
          window.taps_within(at, -window.pad_before, input[axis] + window.pad_after).count());
      std::swap(taps, shorter);
      taps.clear();
      for (const Tap& tap : shorter) {
        for (int64_t k = inside.first; k < inside.last; ++k) {
          taps.push_back({tap.kernel * static_cast<size_t>(window.kernel) + static_cast<size_t>(k),
                          tap.input * static_cast<size_t>(input[axis]) +
                              static_cast<size_t>(window.origin(at) + k * window.dilation)});
        }
      }
    }
    visit(taps, padded_count);
  }
}

}  // namespace twinfer::engine
