// Operators that keep the elements in their order.
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void copy(const Invocation& call) { call.copy(call.inputs[0], call.output().data); }

void set_view(const Inference& node, const Dims& shape) {
  node.set_shape(shape);
  node.outputs[0].elements = node.shape_elements(0);
}

void identity_shape(const Inference& node) { set_view(node, node.shape(0)); }

void reshape_shape(const Inference& node) {
  const auto wanted = node.integers(1);
  if (!wanted) return;
  const std::optional<Dims>& from = node.inputs[0]->shape;
  const auto refuse = [&](const char* cause) {
    reject(
        {"cannot reshape ", from ? to_text(*from) : "a tensor", " to ", to_text(*wanted), cause});
  };
  if (wanted->size() > kMaxRank) fail_rank_limit();

  Dims shape = *wanted;
  Dim* inferred = nullptr;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& dim = shape[axis];
    if (dim.is(0) && !node.attributes.flag("allowzero")) {
      if (from && axis >= from->size()) refuse(": a 0 has no dimension to copy");
      dim = from ? (*from)[axis] : Dim::unknown();
    } else if (dim.is(-1) && !inferred) {
      inferred = &(dim = 1);
    } else if (!dim.is_never_negative()) {
      if (dim.is_constant()) refuse(": the only negative size allowed is one -1");
      dim = Dim::unknown();
    }
  }
  const Dim count = from ? product(*from) : Dim::unknown();
  if (inferred) {
    const Dim rest = product(shape);
    if (rest.is(0)) refuse(": beside a size of 0, -1 could be anything");
    *inferred = floor_div(count, rest);
  }
  if (never_equal(count, product(shape))) refuse("");
  set_view(node, shape);
}

void flatten_shape(const Inference& node) {
  const std::span<const Dim> shape = node.shape(0);
  const int64_t given = node.attributes.integer("axis", 1);
  const size_t axis = given == std::ssize(shape) ? shape.size() : resolve_axis(given, shape.size());
  set_view(node, {product(shape.first(axis)), product(shape.subspan(axis))});
}

void squeeze_shape(const Inference& node) {
  const Dims& from = node.shape(0);
  const auto axes = node.constants(1);
  if (!axes) {
    const auto listed = node.integers(1);
    if (listed && listed->size() <= from.size()) node.set_rank(from.size() - listed->size());
    return;
  }
  if (axes->empty() && !constants_of(from)) return;
  const PerAxis<bool> listed = axis_set(*axes, from.size());
  Dims shape;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (listed[axis] && never_equal(from[axis], 1)) {
      reject({"cannot squeeze axis ", axis, " of ", to_text(from)});
    }
    if (axes->empty() ? !from[axis].is(1) : !listed[axis]) shape.push_back(from[axis]);
  }
  set_view(node, shape);
}

void unsqueeze_shape(const Inference& node) {
  const auto axes = node.constants(1);
  if (!axes) {
    if (const auto listed = node.integers(1)) node.set_rank(node.shape(0).size() + listed->size());
    return;
  }
  Dims shape;
  auto next = node.shape(0).begin();
  for (const bool is_new : axis_set(*axes, node.shape(0).size() + axes->size())) {
    shape.push_back(is_new ? 1 : *next++);
  }
  set_view(node, shape);
}

void bit_cast_type(const Inference& node) {
  const ElementType type = node.outputs[0].type =
      element_type_numbered(node.attributes.integer("to"));
  if (width_of(type) != width_of(node.type(0))) {
    reject({node.type(0), " and ", type, " differ in width"});
  }
}

void bit_cast(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.output();
  if (output.type == ElementType::boolean) return convert(input, output);
  const TensorView bits{input.type, input.shape, output.data};
  convert(input, bits);
  // A NaN's sign and payload differ between targets, and must not become part of a number.
  canonicalize_nans(bits);
}

constexpr uint8_t kView = Operator::kView | Operator::kMoves;

constexpr auto kOperators = std::to_array<Operator>({
    {"Identity", 1, 1, like_first, identity_shape, copy, kView},
    {{"Reshape", "allowzero"},
     2,
     2,
     like_first,
     reshape_shape,
     copy,
     kView | Operator::kAnyRank,
     0b10},
    {{"Flatten", "axis"}, 1, 1, like_first, flatten_shape, copy, kView},
    {{"Squeeze", "axes"}, 1, 2, like_first, squeeze_shape, copy, kView, 0b10, 1, {"axes"}},
    {{"Unsqueeze", "axes"}, 2, 2, like_first, unsqueeze_shape, copy, kView, 0b10, 1, {"axes"}},
    {{"BitCast", "to"}, 1, 1, bit_cast_type, same_shape, bit_cast},
});

}  // namespace

std::span<const Operator> reshape_operators() { return kOperators; }

}  // namespace twinfer::engine
