// Concat and Split.
#include <cstring>

#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// Copies between a tensor and the parts that it consists of along one axis.
void copy_parts(const Invocation& call, const TensorView& whole, std::span<const TensorView> parts,
                bool into_whole) {
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), whole.shape.size());
  const auto outer = static_cast<int64_t>(element_count(whole.shape.first(axis)));
  const Strides whole_strides =
      dense_strides(Shape{outer, static_cast<int64_t>(whole.size()) / outer});
  std::byte* column = whole.data;
  for (const TensorView& part : parts) {
    const Shape shape{outer, static_cast<int64_t>(part.size()) / outer};
    // The planner may have had a part computed in its place.
    if (part.data != column) {
      call.copy(into_whole ? StridedCopy{shape, whole.width(), part.data, dense_strides(shape),
                                         column, whole_strides}
                           : StridedCopy{shape, whole.width(), column, whole_strides, part.data,
                                         dense_strides(shape)});
    }
    column += static_cast<size_t>(shape[1]) * whole.width();
  }
}

/// A part with no length along the axis adds nothing, so as in onnxruntime its other sizes need not
/// agree. An empty cache often has a batch of 1, whatever the real one is.
Dim common_size(const Inference& node, size_t axis, size_t other_axis) {
  std::optional<Dim> certain;
  std::optional<Dim> possible;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    const Dim& length = node.shape(input)[axis];
    const Dim& size = node.shape(input)[other_axis];
    if (!length.is_constant()) {
      possible = always_equal(possible.value_or(size), size) ? size : Dim::unknown();
    } else if (length.value() > 0) {
      certain = unify(certain.value_or(size), size, "the other dimensions");
    }
  }
  if (certain) return *certain;
  // If all turn out to be empty, the first decides.
  const Dim& first = node.shape(0)[other_axis];
  return always_equal(possible.value_or(first), first) ? first : Dim::unknown();
}

void concat_shape(const Inference& node) {
  Dims shape = node.shape(0);
  const size_t axis = resolve_axis(node.attributes.integer("axis"), shape.size());
  auto& elements = node.outputs[0].elements = node.shape_elements(0);
  for (size_t input = 1; input < node.inputs.size(); ++input) {
    const Dims& part = node.shape(input);
    if (part.size() != shape.size()) {
      reject({"cannot join shapes ", to_text(node.shape(0)), " and ", to_text(part)});
    }
    shape[axis] = shape[axis] + part[axis];
    const auto more = elements ? node.shape_elements(input) : std::nullopt;
    if (more) {
      for (const Dim& element : *more) elements->push_back(element);
    } else {
      elements.reset();
    }
  }
  for (size_t i = 0; i < shape.size(); ++i) {
    if (i != axis) shape[i] = common_size(node, axis, i);
  }
  node.set_shape(shape);
}

void concat(const Invocation& call) { copy_parts(call, call.output(), call.inputs, true); }

Dims even_parts(const Inference& node, const Dim& size) {
  const int64_t count = std::ssize(node.outputs);
  // Only with num_outputs may the last part be smaller.
  const bool may_differ = node.attributes.has("num_outputs");
  if (node.attributes.integer("num_outputs", count) != count) {
    reject({"num_outputs differs from its ", count, " outputs"});
  }
  const Dim part = floor_div(size + (may_differ && size.is_constant() ? count - 1 : 0), count);
  Dims sizes(node.outputs.size(), part);
  if (may_differ) sizes.back() = size - part * (count - 1);
  return sizes;
}

void split_shape(const Inference& node) {
  Dims shape = node.shape(0);
  Dim& size = shape[resolve_axis(node.attributes.integer("axis", 0), shape.size())];
  // An empty list stands for one that is left out.
  const Dims sizes = node.has(1) && !product(node.shape(1)).is(0)
                         ? node.integers(1).value_or(Dims(node.outputs.size(), Dim::unknown()))
                         : even_parts(node, size);
  Dim total = 0;
  for (const Dim& part : sizes) total = total + part;
  if (sizes.size() != node.outputs.size() || never_equal(total, size)) {
    reject({"cannot split ", to_text(shape), " into ", node.outputs.size(), " parts of sizes ",
            to_text(sizes)});
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    size = sizes[i];
    node.set_shape(shape, i);
  }
}

void split(const Invocation& call) { copy_parts(call, call.inputs[0], call.outputs, false); }

std::optional<size_t> locate_split(const Invocation& call, size_t output) {
  const ShapeView shape = call.inputs[0].shape;
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), shape.size());
  if (element_count(shape.first(axis)) != 1) return std::nullopt;
  size_t first = 0;
  for (const TensorView& part : call.outputs.first(output)) first += part.size();
  return first;
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Concat", "axis"}, 1, Operator::kVariadic, all_alike, concat_shape, concat, Operator::kMoves},
    {{"Split", "axis num_outputs split"},
     1,
     2,
     like_first,
     split_shape,
     split,
     Operator::kMoves,
     0b10,
     Operator::kVariadic,
     {"split"},
     nullptr,
     nullptr,
     locate_split},
});

}  // namespace

std::span<const Operator> concat_operators() { return kOperators; }

}  // namespace twinfer::engine
