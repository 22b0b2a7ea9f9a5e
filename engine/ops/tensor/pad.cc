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

/// Fills one axis's padding from the elements between, which `box` describes in the output. The
/// elements that have been filled serve for the next, so a wide padding takes few copies.
void fill_padding(const Invocation& call, Mode mode, size_t axis, const Padding& padding,
                  const std::byte* value, const StridedCopy& box) {
  const int64_t kept = std::max<int64_t>(padding.kept(), 0);
  const int64_t total = padding.size + padding.before + padding.after;
  const int64_t before = std::clamp<int64_t>(padding.before, 0, total);
  if (mode == Mode::reflect && kept == 1) mode = Mode::edge;
  const int64_t period = mode == Mode::wrap ? kept : kept - 1;
  const ptrdiff_t stride = box.to_strides[axis];
  const auto place = [&](int64_t index) {
    return box.to + static_cast<ptrdiff_t>(index) * stride * static_cast<ptrdiff_t>(box.width);
  };
  Shape shape = box.shape;
  for (int64_t low = before, high = before + kept; low > 0 || high < total;) {
    const bool is_before = low > 0;
    int64_t& count = shape[axis] = is_before ? low : total - high;
    StridedCopy part{shape, box.width, value, Strides(shape.size(), 0), nullptr, box.to_strides};
    if (mode != Mode::constant) part.from_strides = box.to_strides;
    if (mode == Mode::edge) {
      part.from = place(is_before ? low : high - 1);
      part.from_strides[axis] = 0;
    } else if (mode == Mode::wrap) {
      const int64_t whole = (high - low) / period * period;
      count = std::min(count, whole);
      part.from = place(is_before ? low - count + whole : high - whole);
    } else if (mode == Mode::reflect) {
      // The mirrors stand a whole number of periods from the first element that is kept.
      const int64_t mirror = is_before ? low : high - 1;
      count = std::min(count, (high - low - 1) / period * period);
      part.from = place(is_before ? mirror + count : mirror - 1);
      part.from_strides[axis] = -stride;
    }
    part.to = place(is_before ? low - count : high);
    call.copy(part);
    is_before ? low -= count : high += count;
  }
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

  alignas(8) std::array<std::byte, 8> value{};
  if (const TensorView given = call.input(kValue); given && given.size() == 1) {
    convert(given, {data.type, {}, value.data()});
  }

  const Strides from = dense_strides(data.shape);
  const Strides to = dense_strides(output.shape);
  Shape box(rank);
  size_t first_read = 0;
  Shape corner(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const Padding& padding = paddings[axis];
    box[axis] = std::max<int64_t>(padding.kept(), 0);
    corner[axis] = box[axis] > 0 ? std::max<int64_t>(padding.before, 0) : 0;
    if (box[axis] > 0)
      first_read += static_cast<size_t>(std::max<int64_t>(-padding.before, 0) * from[axis]);
  }
  const auto start = [&] {
    int64_t index = 0;
    for (size_t axis = 0; axis < rank; ++axis) index += corner[axis] * to[axis];
    return output.data + static_cast<size_t>(index) * width;
  };
  call.copy({box, width, data.data + first_read * width, from, start(), to});
  for (size_t axis = rank; axis-- > 0; box[axis] = output.shape[axis]) {
    corner[axis] = 0;
    fill_padding(call, mode, axis, paddings[axis], value.data(),
                 {box, width, nullptr, {}, start(), to});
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
  call.copy({shared, input.width(), corner(input), dense_strides(input.shape), corner(output),
             dense_strides(output.shape)});
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Pad", "mode pads value"},
     2,
     4,
     like_first,
     pad_shape,
     pad,
     Operator::kMoves,
     0b1010,
     1,
     {"pads", "value"}},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"CenterCropPad", "axes"}, 2, 2, like_first, center_shape, center, Operator::kMoves, 0b10},
});

}  // namespace

std::span<const Operator> pad_operators() { return kOperators; }
std::span<const Operator> rare_pad_operators() { return kRareOperators; }

}  // namespace twinfer::engine
