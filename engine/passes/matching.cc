#include "engine/passes/matching.h"

#include <cmath>

#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/tensor/transpose.h"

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

bool is_per_row(const Value* value, const Value* tensor) {
  if (!is_float_tensor(value) || !tensor->info.shape || rank_of(tensor) == 0) return false;
  Dims shape = *tensor->info.shape;
  shape.back() = 1;
  return always_equal(*value->info.shape, shape);
}

bool reduces_last_axis(const Node& node) {
  if (!is_float_tensor(node.inputs[0]) || rank_of(node.inputs[0]) == 0) return false;
  const auto axes = constant_list(node.input(1));
  const auto last = static_cast<int64_t>(rank_of(node.inputs[0])) - 1;
  return (axes == Shape{-1} || axes == Shape{last}) && node.attributes.flag("keepdims", true);
}

Value* match_mean(const Value* value) {
  const Node* mean = value->producer;
  return is(mean, "ReduceMean") && reduces_last_axis(*mean) ? mean->inputs[0] : nullptr;
}

std::optional<WithScalar> match_root_mean_square(const Value* value) {
  const Node* root = value->producer;
  const auto sum = is(root, "Sqrt") ? match_scalar(root->inputs[0]->producer, "Add") : std::nullopt;
  const Value* squares = sum ? match_mean(sum->value) : nullptr;
  const Node* square = squares ? squares->producer : nullptr;
  const bool is_square = is(square, "Pow")
                             ? scalar_of(square->inputs[1]) == 2 && rank_of(square->inputs[1]) <= 1
                             : is(square, "Mul") && square->inputs[0] == square->inputs[1];
  if (!is_square) return std::nullopt;
  return WithScalar{square->inputs[0], sum->scalar};
}

bool is_weighted_product(const Node& node) {
  return is(&node, "Conv") || is(&node, "Gemm") || is(&node, "MatMul");
}

bool is_dequantized_constant(const Value* value) {
  return is(value->producer, "DequantizeLinear") &&
         std::ranges::all_of(value->producer->inputs,
                             [](const Value* input) { return !input || input->is_constant(); });
}

Value* fold_producer(Rewriter& rewriter, Value* value) {
  const std::vector<Tensor> folded = rewriter.fold(*value->producer);
  return folded.empty() ? value : rewriter.graph().add_constant(folded[0]);
}

Attributes to_channels_first(size_t rank) {
  return with_permutation(inverse(to_channels_last(rank))).set_integer(kFromChannelsLast, 1);
}

void redefine_as_channels_first(Rewriter& rewriter, const Node& node, Value* twin) {
  if (!node.output()->name.empty()) twin->name = node.output()->name + ":channels_last";
  rewriter.redefine("Transpose", {twin}, to_channels_first(rank_of(twin)));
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
