#include "engine/passes/matching.h"

#include <cmath>

#include "engine/ops/activation.h"

namespace twinfer::engine {

bool is_float_tensor(const Value* value) {
  return value->info.type == ElementType::float32 && value->info.shape;
}

Node* sole_producer(const Value* value, std::string_view op) {
  const bool matches = value->uses == 1 && is(value->producer, op);
  return matches && value->producer->outputs.size() == 1 ? value->producer : nullptr;
}

std::optional<WithScalar> match_scalar(const Node* node, std::string_view op) {
  const bool divides = op == "Mul" && is(node, "Div");
  if (!is(node, op) && !divides) return std::nullopt;
  for (size_t side = 0; side < (divides ? 1 : 2); ++side) {
    Value* tensor = node->inputs[side];
    const Value* constant = node->inputs[1 - side];
    const auto number = scalar_of(constant);
    if (!number || !is_float_tensor(tensor) || rank_of(constant) > rank_of(tensor)) continue;
    const float scalar = divides ? 1 / *number : *number;
    if (std::isfinite(scalar)) return WithScalar{tensor, scalar};
  }
  return std::nullopt;
}

WithScalar unscaled(Value* value) {
  return match_scalar(value->uses == 1 ? value->producer : nullptr, "Mul")
      .value_or(WithScalar{value, 1});
}

bool is_per_channel(const Value* constant, const Value* tensor) {
  if (!constant->is_constant() || !is_float_tensor(tensor) || rank_of(tensor) == 0 ||
      rank_of(constant) > rank_of(tensor)) {
    return false;
  }
  const Dim count = product(*constant->info.shape);
  return count.is(1) || (always_equal(count, constant->info.shape->back()) &&
                         always_equal(count, tensor->info.shape->back()));
}

std::optional<Shape> constant_list(const Value* value) {
  if (!value || !value->info.constant || value->info.constant.size() > kMaxRank) return {};
  Shape list(value->info.constant.size());
  read_elements(value->info.constant.view(), 0, 1, list.size(), list.data());
  return list;
}

Attributes with_permutation(const Permutation& permutation) {
  return Attributes().set_integers("perm", permutation);
}

}  // namespace twinfer::engine
