// Pad and CenterCropPad.
#include <cstring>

#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kData, kPads, kValue, kAxes };
enum class Mode { constant, edge, reflect, wrap };

Mode mode_of(const Attributes& attributes) {
  return static_cast<Mode>(attributes.choice("mode", {"constant", "edge", "reflect", "wrap"}));
}

/// One axis. Negative padding crops, and the rest is made from what is left.
struct Padding {
  int64_t size = 0;
  int64_t before = 0;
  int64_t after = 0;

  [[nodiscard]] int64_t kept() const {
    return size + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
  }

  /// Where an index of the output reads the input. Negative for the constant.
  [[nodiscard]] int64_t source(int64_t index, Mode mode) const {
    const int64_t count = kept();
    int64_t at = index - std::max<int64_t>(before, 0);
    if (at < 0 || at >= count) {
      if (mode == Mode::constant) return -1;
      const int64_t period = mode == Mode::wrap ? count : std::max<int64_t>(2 * count - 2, 1);
      at = mode == Mode::edge ? std::clamp<int64_t>(at, 0, count - 1)
                              : (at % period + period) % period;
      if (at >= count) at = period - at;
    }
    return at - std::min<int64_t>(before, 0);
  }
};

void pad_shape(const Inference& node) {
  Dims shape = node.shape(kData);
  const Mode mode = mode_of(node.attributes);
  if (node.has(kValue) && !product(node.shape(kValue)).is(0)) {
    require_scalar(node, kValue, "the value");
  }
  const auto pads = node.constants(kPads);
  const auto listed = node.constants(kAxes);
  if (!pads || !listed) return node.set_rank(shape.size());
  const Shape axes = node.has(kAxes) ? Shape(*listed) : identity_permutation(shape.size());
  axis_set(axes, shape.size());
  const auto is_sane = [](int64_t pad) { return pad >= -kMaxElements && pad <= kMaxElements; };
  if (pads->size() != 2 * axes.size() || !std::ranges::all_of(*pads, is_sane)) {
    reject({"pads ", ShapeView(*pads), " do not fit shape ", to_text(shape)});
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& size = shape[resolve_axis(axes[i], shape.size())];
    const Padding padding{size.value(), (*pads)[i], (*pads)[axes.size() + i]};
    const bool is_emptied = size.is_constant() && padding.kept() <= 0;
    size = size + padding.before + padding.after;
    if (is_emptied && mode != Mode::constant && !size.is(0)) {
      reject({"axis ", axes[i], " has no elements to pad with"});
    }
  }
  node.set_shape(shape);
}

void pad(const Invocation& call) {
  const TensorView& data = call.inputs[kData];
  const TensorView& output = call.output();
  const size_t rank = data.shape.size();
  const size_t width = data.width();
  const Mode mode = mode_of(call.attributes);

  PerAxis<Padding> paddings;
  for (const int64_t size : data.shape) paddings.push_back({size});
  const Shape axes = call.input(kAxes) ? call.integers(kAxes) : identity_permutation(rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    Padding& padding = paddings[resolve_axis(axes[i], rank)];
    padding.before = element_at<int64_t>(call.inputs[kPads], i);
    padding.after = element_at<int64_t>(call.inputs[kPads], axes.size() + i);
  }
  if (rank == 0) paddings.push_back({1});

  alignas(8) std::array<std::byte, 8> value{};
  if (const TensorView given = call.input(kValue); given && given.size() == 1) {
    convert(given, {data.type, {}, value.data()});
  }

  const Padding& last = paddings.back();
  const int64_t length = last.size + last.before + last.after;
  const int64_t first_kept = std::max<int64_t>(last.before, 0);
  std::byte* to = output.data;
  for (int64_t row = 0; row < static_cast<int64_t>(output.size()) / length; ++row) {
    int64_t start = 0;
    int64_t stride = last.size;
    int64_t rest = row;
    for (size_t axis = paddings.size() - 1; axis-- > 0 && start >= 0;) {
      const int64_t at = paddings[axis].source(rest % output.shape[axis], mode);
      start = at < 0 ? -1 : start + at * stride;
      stride *= data.shape[axis];
      rest /= output.shape[axis];
    }
    for (int64_t i = 0; i < length;) {
      const int64_t at = start < 0 ? -1 : last.source(i, mode);
      const int64_t run = at >= 0 && i == first_kept ? last.kept() : 1;
      const size_t bytes = static_cast<size_t>(run) * width;
      std::memcpy(to, at < 0 ? value.data() : data.data + static_cast<size_t>(start + at) * width,
                  bytes);
      to += bytes;
      i += run;
    }
  }
}

void center_shape(const Inference& node) {
  Dims shape = node.shape(kData);
  const Shape axes = node.attributes.has("axes") ? Shape(node.attributes.integers("axes"))
                                                 : identity_permutation(shape.size());
  axis_set(axes, shape.size());
  require_shape(node, 1, {std::ssize(axes)}, "the list of sizes");
  const auto sizes = node.integers(1);
  for (size_t i = 0; i < axes.size(); ++i) {
    shape[resolve_axis(axes[i], shape.size())] = sizes ? (*sizes)[i] : Dim::unknown();
  }
  node.set_shape(shape);
}

void center(const Invocation& call) {
  const TensorView& input = call.inputs[kData];
  const TensorView& output = call.output();
  std::ranges::fill(output.bytes(), std::byte{0});
  if (input.size() == 0) return;
  Shape shared = input.shape;
  for (size_t axis = 0; axis < shared.size(); ++axis) {
    shared[axis] = std::min(shared[axis], output.shape[axis]);
  }
  const auto corner = [&](const TensorView& tensor) {
    int64_t index = 0;
    for (size_t axis = 0; axis < shared.size(); ++axis) {
      index = index * tensor.shape[axis] + (tensor.shape[axis] - shared[axis]) / 2;
    }
    return tensor.data + static_cast<size_t>(index) * tensor.width();
  };
  copy_strided(shared, input.width(), corner(input), dense_strides(input.shape), corner(output),
               dense_strides(output.shape));
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Pad", "mode pads value"}, 2, 4, like_first, pad_shape, pad, 0, 0b1010, 1, {"pads", "value"}},
    {{"CenterCropPad", "axes"}, 2, 2, like_first, center_shape, center, 0, 0b10},
});

}  // namespace

std::span<const Operator> pad_operators() { return kOperators; }

}  // namespace twinfer::engine
