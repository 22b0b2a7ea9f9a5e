#include "engine/ops/rules.h"

namespace twinfer::engine {

void like_first(const Inference& node) {
  for (TensorInfo& output : node.outputs) output.type = node.type(0);
}

void all_alike(const Inference& node) {
  for (const TensorInfo* input : node.inputs) {
    if (input && input->type != node.type(0)) {
      reject({"its inputs must have one type, but are ", node.type(0), " and ", input->type});
    }
  }
  like_first(node);
}

void all_numeric(const Inference& node) {
  if (node.type(0) == ElementType::boolean) reject({"it takes numbers, not bool"});
  all_alike(node);
}

void all_floating(const Inference& node) {
  each_floating(node);
  all_alike(node);
}

void first_floating(const Inference& node) {
  if (!is_floating(node.type(0))) reject({"it takes floating point, not ", node.type(0)});
  like_first(node);
}

void each_floating(const Inference& node) {
  for (const TensorInfo* input : node.inputs) {
    if (input && !is_floating(input->type)) reject({"it takes floating point, not ", input->type});
  }
  like_first(node);
}

void no_shape(const Inference& /*node*/) {}

void same_shape(const Inference& node) { node.set_shape(node.shape(0)); }

void broadcast_shape(const Inference& node) {
  Dims shape;
  for (const TensorInfo* input : node.inputs) shape = broadcast(shape, *input->shape);
  node.set_shape(shape);
}

Dims broadcast(const Dims& a, const Dims& b) {
  const bool a_is_longer = a.size() >= b.size();
  Dims result = a_is_longer ? a : b;
  const Dims& shorter = a_is_longer ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = result[result.size() - shorter.size() + i];
    const Dim& other = shorter[i];
    if (other.is(1) || always_equal(dim, other)) continue;
    if (dim.is(1)) {
      dim = other;
    } else if (never_equal(dim, other)) {
      reject({"shapes ", to_text(a), " and ", to_text(b), " do not broadcast"});
    } else if (!dim.is_constant()) {
      // Of two symbols, either may turn out to be 1.
      dim = other.is_constant() ? other : Dim::unknown();
    }
  }
  return result;
}

void require_broadcast_to(const Dims& from, const Dims& to, const char* what) {
  bool fits = from.size() <= to.size();
  for (size_t i = 0; fits && i < from.size(); ++i) {
    fits = from[i].is(1) || !never_equal(from[i], to[to.size() - from.size() + i]);
  }
  if (!fits) {
    reject({what, " has shape ", to_text(from), ", which does not broadcast to ", to_text(to)});
  }
}

Dim unify(const Dim& a, const Dim& b, const char* what) {
  if (never_equal(a, b)) reject({what, " must agree, but are ", a.value(), " and ", b.value()});
  return b.is_constant() || a.is_unknown() ? b : a;
}

void require_shape(const Inference& node, size_t input, const Dims& shape, const char* what) {
  if (!node.has(input) || !node.inputs[input]->shape) return;
  const auto may_equal = [](const Dim& a, const Dim& b) { return !never_equal(a, b); };
  if (!std::ranges::equal(node.shape(input), shape, may_equal)) {
    reject({what, " has shape ", to_text(node.shape(input)), ", but must have ", to_text(shape)});
  }
}

void require_scalar(const Inference& node, size_t input, const char* what) {
  if (node.has(input) && never_equal(product(node.shape(input)), 1)) {
    reject({what, " must be one number, but has shape ", to_text(node.shape(input))});
  }
}

void require_rank_at_least(const Inference& node, size_t input, size_t rank) {
  if (node.shape(input).size() < rank) {
    reject({"input ", input, " has shape ", to_text(node.shape(input)), ", but needs at least ",
            rank, " dimensions"});
  }
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) reject({"axis ", axis, " is out of range for rank ", rank});
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

PerAxis<bool> axis_set(std::span<const int64_t> axes, size_t rank) {
  PerAxis<bool> listed(rank, false);
  for (const int64_t axis : axes) {
    bool& seen = listed[resolve_axis(axis, rank)];
    if (seen) reject({"axis ", axis, " is listed twice"});
    seen = true;
  }
  return listed;
}

AxisSplit::AxisSplit(ShapeView shape, size_t first, size_t last)
    : outer(element_count(shape.first(first))),
      length(element_count(shape.subspan(first, last - first))),
      inner(element_count(shape.subspan(last))) {}

}  // namespace twinfer::engine
