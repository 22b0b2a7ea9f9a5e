#include "engine/ops/nn/window.h"

#include "engine/core/message.h"
#include "engine/core/time_limit.h"

namespace twinfer::engine {
namespace {

void check_list(const char* name, ShapeView list, size_t count, int64_t least,
                int64_t most = kMaxWindow) {
  if (list.size() != count || std::ranges::any_of(list, [&](int64_t n) { return n < least; })) {
    reject({name, " ", list, " must be ", count, " numbers of at least ", least});
  }
  if (std::ranges::any_of(list, [&](int64_t n) { return n > most; })) {
    fail(ErrorCode::limit_exceeded, {name, " ", list, " may be at most ", most});
  }
}

}  // namespace

TapRange WindowAxis::taps_within(int64_t output, int64_t low, int64_t high) const {
  const auto first_at = [&](int64_t index) {
    return std::clamp<int64_t>((index - origin(output) + dilation - 1) / dilation, 0, kernel);
  };
  return {first_at(low), first_at(high)};
}

Window::Window(const Attributes& attributes, ShapeView kernel)
    : axes_(kernel.size()), rounds_up_(attributes.flag("ceil_mode")) {
  const auto item = [&](const char* name, size_t count, size_t index, int64_t least) {
    const ShapeView list = attributes.integers(name);
    if (list.empty()) return least;
    check_list(name, list, count, least);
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
  check_list("the kernel's shape", kernel, count, 1);
  for (size_t i = 0; i < count; ++i) {
    axes_[i] = {kernel[i], item("strides", count, i, 1), item("dilations", count, i, 1),
                uses_pads ? item("pads", 2 * count, i, 0) : 0,
                uses_pads ? item("pads", 2 * count, count + i, 0) : 0};
    check_list("the dilated kernel", Shape{axes_[i].extent()}, 1, 1);
  }
}

Dim Window::output_size(size_t axis, const Dim& input) const {
  const WindowAxis& window = axes_[axis];
  if (padding_ == Padding::given && input.is_constant() &&
      window.extent() > input.value() + window.pad_before + window.pad_after) {
    reject({"a window of ", window.extent(), " does not fit a dimension of ", input.value()});
  }
  return pooled_size(axis, input);
}

Dim Window::pooled_size(size_t axis, const Dim& input) const {
  const WindowAxis& window = axes_[axis];
  if (padding_ != Padding::given) return floor_div(input + (window.stride - 1), window.stride);
  const Dim slack = input + (window.pad_before + window.pad_after - window.extent());
  const Dim size = floor_div(slack + (rounds_up_ ? window.stride - 1 : 0), window.stride) + 1;
  if (!size.is_constant()) return rounds_up_ ? Dim::unknown() : size;
  if (size.value() < 1)
    return !rounds_up_ && slack.value() > -window.stride && !input.is(0) ? 1 : 0;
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

void Window::slide(ShapeView input, ShapeView output, Allocator& allocator,
                   FunctionRef<void(std::span<const Tap>, double)> visit) const {
  const Strides output_strides = dense_strides(output);
  size_t most_taps = 1;
  for (size_t axis = 0; axis < rank(); ++axis)
    most_taps *= static_cast<size_t>(std::min(axes_[axis].kernel, input[axis]));
  const CountedBytes counted(allocator, 2 * most_taps * sizeof(Tap));
  std::vector<Tap> taps(most_taps);
  std::vector<Tap> shorter(most_taps);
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
    count_work(taps.size());
    visit(taps, padded_count);
  }
}

TransposedWindow::TransposedWindow(const Attributes& attributes, ShapeView kernel)
    : window_(attributes, kernel), output_padding_(attributes.integers("output_padding")) {
  const size_t rank = kernel.size();
  if (output_padding_.empty()) output_padding_ = Shape(rank, 0);
  check_list("output_padding", output_padding_, rank, 0);
  const ShapeView sizes = attributes.integers("output_shape");
  // Some exporters list the batch and the channels too.
  output_shape_ = sizes.size() == rank + 2 ? sizes.last(rank) : sizes;
  if (!sizes.empty()) check_list("output_shape", output_shape_, rank, 0, kMaxElements);
}

Dim TransposedWindow::full_size(size_t axis, const Dim& input) const {
  const WindowAxis& window = window_.axes_[axis];
  const Dim size = (input - 1) * window.stride + (window.extent() + output_padding_[axis]);
  if (input.is_constant() && (!size.is_constant() || size.value() > kMaxElements)) {
    fail(ErrorCode::limit_exceeded, {"the output has more than 2^40 elements"});
  }
  return size;
}

Dim TransposedWindow::output_size(size_t axis, const Dim& input) const {
  const WindowAxis& window = window_.axes_[axis];
  const Dim full = full_size(axis, input);
  if (!output_shape_.empty()) return output_shape_[axis];
  if (window_.padding_ != Window::Padding::given) return input * window.stride;
  return full - (window.pad_before + window.pad_after);
}

Window TransposedWindow::over_output(ShapeView input) const {
  Window window = window_;
  if (output_shape_.empty() && window.padding_ == Window::Padding::given) return window;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    // An output that is larger than the full size grows at its end.
    const int64_t total = std::max<int64_t>(
        (full_size(axis, input[axis]) - output_size(axis, input[axis])).value(), 0);
    const int64_t before =
        window.padding_ == Window::Padding::same_upper ? total / 2 : total - total / 2;
    window.axes_[axis].pad_before = before;
    window.axes_[axis].pad_after = total - before;
  }
  window.padding_ = Window::Padding::given;
  return window;
}

void require_grouped_weights(const Dims& input, const Dims& weights, int64_t groups,
                             bool is_transposed) {
  if (input.size() < 3 || weights.size() != input.size() || groups < 1 || groups > kMaxElements ||
      never_equal(input[1], is_transposed ? weights[0] : weights[1] * groups) ||
      (weights[0].is_constant() && weights[0].value() % groups != 0)) {
    reject({"an input of shape ", to_text(input), " does not fit weights of shape ",
            to_text(weights), " in ", groups, groups == 1 ? " group" : " groups"});
  }
}

std::optional<std::vector<int64_t>> kernel_of(const Attributes& attributes, const Dims& weights) {
  auto kernel = constants_of(std::span(weights).subspan(2));
  const ShapeView declared = attributes.integers("kernel_shape");
  if (kernel && !declared.empty() && !std::ranges::equal(declared, *kernel)) {
    reject({"kernel_shape ", declared, " does not fit weights of shape ", to_text(weights)});
  }
  return kernel;
}

}  // namespace twinfer::engine
