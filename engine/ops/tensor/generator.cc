// Operators that make a tensor from a shape or a few numbers. The reader handles Constant.
#include "engine/ops/tensor/generator.h"

#include <cmath>

#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/lines.h"

namespace twinfer::engine {

ElementType dtype_of(const Attributes& attributes, ElementType fallback) {
  return attributes.has("dtype") ? element_type_numbered(attributes.integer("dtype")) : fallback;
}

namespace {

void gives_int64(const Inference& node) { node.outputs[0].type = ElementType::int64; }

template <class Size>
std::span<const Size> chosen_axes(const Attributes& attributes, std::span<const Size> shape) {
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = attributes.integer(name, fallback);
    return static_cast<size_t>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const size_t start = bound("start", 0);
  return shape.subspan(start, std::max(start, bound("end", rank)) - start);
}

void shape_shape(const Inference& node) {
  if (!node.inputs[0]->shape) return node.set_rank(1);
  const auto sizes = chosen_axes<Dim>(node.attributes, node.shape(0));
  node.set_shape({std::ssize(sizes)});
  node.outputs[0].elements.emplace(sizes.begin(), sizes.end());
}

void shape(const Invocation& call) {
  std::ranges::copy(chosen_axes(call.attributes, call.inputs[0].shape),
                    call.output().as<int64_t>());
}

void size_shape(const Inference& node) {
  node.set_rank(0);
  if (node.inputs[0]->shape) node.outputs[0].elements = Dims{product(node.shape(0))};
}

void size(const Invocation& call) {
  *call.output().as<int64_t>() = static_cast<int64_t>(call.inputs[0].size());
}

void filled_type(const Inference& node) {
  const Tensor value = node.attributes.tensor("value");
  if (value && value.size() != 1) reject({"the value must be one number, not ", value.shape()});
  node.outputs[0].type = value ? value.type() : ElementType::float32;
}

void filled_shape(const Inference& node) {
  if (const auto sizes = node.integers(0)) node.set_shape(*sizes);
}

void fill_with(const std::byte* element, const Invocation& call) {
  const TensorView& tensor = call.output();
  const Shape flat{static_cast<int64_t>(tensor.size())};
  call.copy({flat, tensor.width(), element, {0}, tensor.data, {1}});
}

void fill(const Invocation& call) {
  const Tensor value = call.attributes.tensor("value");
  alignas(float) constexpr std::array<std::byte, sizeof(float)> kZero{};
  fill_with(value ? value.bytes().data() : kZero.data(), call);
}

int64_t range_length(const TensorView& start, const TensorView& limit, const TensorView& delta) {
  if (element_at<double>(delta, 0) == 0) reject({"the step is zero"});
  if (is_floating(start.type)) {
    const double span = element_at<double>(limit, 0) - element_at<double>(start, 0);
    const double length = std::ceil(span / element_at<double>(delta, 0));
    return length > 0 ? static_cast<int64_t>(std::min(length, 0x1p62)) : 0;
  }
  const auto step = element_at<int64_t>(delta, 0);
  const auto low = element_at<int64_t>(step > 0 ? start : limit, 0);
  const auto high = element_at<int64_t>(step > 0 ? limit : start, 0);
  if (low >= high) return 0;
  const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const uint64_t stride = step > 0 ? static_cast<uint64_t>(step) : 0 - static_cast<uint64_t>(step);
  return static_cast<int64_t>(std::min((span - 1) / stride + 1, uint64_t{1} << 62));
}

void range_shape(const Inference& node) {
  for (size_t i = 0; i < 3; ++i) require_scalar(node, i, "each input");
  const auto view = [&](size_t i) { return node.inputs[i]->constant.view(); };
  if (!view(0) || !view(1) || !view(2)) return node.set_rank(1);
  node.set_shape({range_length(view(0), view(1), view(2))});
}

template <class Wide, class Wrapping>
void range_as(const Invocation& call) {
  const auto start = static_cast<Wrapping>(element_at<Wide>(call.inputs[0], 0));
  const auto delta = static_cast<Wrapping>(element_at<Wide>(call.inputs[2], 0));
  for (size_t i = 0, count = call.output().size(); i < count; ++i) {
    const auto element = static_cast<Wide>(start + static_cast<Wrapping>(i) * delta);
    write_elements(&element, 1, call.output(), i);
  }
}

void range(const Invocation& call) {
  (is_floating(call.output().type) ? range_as<double, double> : range_as<int64_t, uint64_t>)(call);
}

enum OneHotInput : size_t { kIndices, kDepth, kOffAndOn };

void one_hot_type(const Inference& node) { node.outputs[0].type = node.type(kOffAndOn); }

void one_hot_shape(const Inference& node) {
  require_scalar(node, kDepth, "the depth");
  require_shape(node, kOffAndOn, {2}, "the pair of values");
  const Tensor& given = node.inputs[kDepth]->constant;
  const Dim depth = given ? element_at<int64_t>(given.view(), 0) : Dim::unknown();
  Dims shape = node.shape(kIndices);
  const size_t axis = resolve_axis(node.attributes.integer("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), depth);
  node.set_shape(shape);
}

void one_hot(const Invocation& call) {
  const TensorView& output = call.output();
  const size_t width = output.width();
  const std::byte* off = call.inputs[kOffAndOn].data;
  const Lines lines(output.shape, call.attributes.integer("axis", -1));
  const auto depth = static_cast<double>(lines.length);
  fill_with(off, call);
  for (size_t line = 0; line < lines.count; ++line) {
    double index = std::trunc(element_at<double>(call.inputs[kIndices], line));
    if (index < 0 && call.node.opset >= 11) index += depth;
    if (index >= 0 && index < depth) {
      const size_t hot = lines.first(line) + static_cast<size_t>(index) * lines.step;
      copy_bytes(output.data + hot * width, off + width, width);
    }
  }
}

constexpr uint8_t kReadsShape = Operator::kShapeOnly | Operator::kAnyRank;

constexpr auto kOperators = std::to_array<Operator>({
    {{"Shape", "end start"}, 1, 1, gives_int64, shape_shape, shape, kReadsShape},
    {"Size", 1, 1, gives_int64, size_shape, size, kReadsShape},
    {{"ConstantOfShape", "value"}, 1, 1, filled_type, filled_shape, fill, Operator::kMoves, 0b1},
    {{"Range", "stash_type"}, 3, 3, all_numeric, range_shape, range, 0, 0b111},
    {{"OneHot", "axis"}, 3, 3, one_hot_type, one_hot_shape, one_hot, 0, 0b10},
});

}  // namespace

std::span<const Operator> generator_operators() { return kOperators; }

}  // namespace twinfer::engine
