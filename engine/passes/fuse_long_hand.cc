#include <cmath>

#include "engine/ops/elementwise/fused_activation.h"
#include "engine/passes/matching.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

/// Exporters round their constants in different ways.
bool is_about(float value, float wanted, float rounding = 0) {
  return std::fabs(value - wanted) <= (1e-6F + rounding) * wanted;
}

/// `x * gate(x)` is `factor * op(x)`.
struct Gated {
  std::string_view op;
  float factor = 1;
  Attributes attributes;
};

/// The other factor, if `value` is a product with `x`.
Value* cofactor(const Value* value, const Value* x) {
  const Node* product = value ? value->producer : nullptr;
  if (!is(product, "Mul")) return nullptr;
  return product->inputs[0] == x   ? product->inputs[1]
         : product->inputs[1] == x ? product->inputs[0]
                                   : nullptr;
}

bool is_cube(const Value* value, const Value* x) {
  const Node* power = value->producer;
  if (!is(power, "Pow")) return cofactor(cofactor(value, x), x) == x;
  return power->inputs[0] == x && scalar_of(power->inputs[1]) == 3 &&
         rank_of(power->inputs[1]) <= rank_of(x);
}

/// True of `sqrt(2 / pi) * (x + 0.044715 * x^3)`.
bool is_gelu_polynomial(const Value* value, const Value* x, float rounding) {
  const auto scaled = match_scalar(value->producer, "Mul");
  const Node* sum =
      scaled && is_about(scaled->scalar, 0.79788456F, rounding) ? scaled->value->producer : nullptr;
  for (size_t side = 0; side < 2 && is(sum, "Add"); ++side) {
    const auto term = match_scalar(sum->inputs[1 - side]->producer, "Mul");
    if (sum->inputs[side] == x && term && is_about(term->scalar, 0.044715F, rounding) &&
        is_cube(term->value, x))
      return true;
  }
  return false;
}

/// `rounding` is the relative error that the file's type gives a constant.
std::optional<Gated> match_gate(const Value* gate, const Value* x, float rounding) {
  const Node* node = gate->uses == 1 ? gate->producer : nullptr;
  if (!node || !node->input(0)) return std::nullopt;
  if (const auto sum = match_scalar(node, "Add"); sum && sum->scalar == 1) {
    const Node* erf = sole_producer(sum->value, "Erf");
    const auto scaled = erf ? match_scalar(erf->inputs[0]->producer, "Mul") : std::nullopt;
    if (scaled && scaled->value == x && is_about(scaled->scalar, 0.70710678F, rounding))
      return {{"Gelu", 2}};
    if (const Node* tanh = sole_producer(sum->value, "Tanh");
        tanh && is_gelu_polynomial(tanh->inputs[0], x, rounding)) {
      return {{"Gelu", 2, Attributes().set_text("approximate", "tanh")}};
    }
  }

  const Activation function = activation_of(*node).value_or(Activation());
  Value* argument = node->input(0);
  if (function.kind == Activation::Kind::sigmoid) {
    const WithScalar scaled = argument == x ? WithScalar{argument, 1} : unscaled(argument);
    if (scaled.value == x) return {{"Swish", 1, Attributes().set_real("alpha", scaled.scalar)}};
  }
  if (function.kind == Activation::Kind::hard_sigmoid && argument == x &&
      is_about(function.alpha, 1.F / 6) && function.beta == 0.5F) {
    return {{"HardSwish"}};
  }
  if (function.kind == Activation::Kind::clamp && function.alpha == 0 && function.beta == 6) {
    const auto sum = match_scalar(argument->producer, "Add");
    if (sum && sum->value == x && sum->scalar == 3) return {{"HardSwish", 6}};
  }
  return std::nullopt;
}

bool fuse_gate(Rewriter& rewriter, const Node& node) {
  for (size_t side = 0; side < 2 && is(&node, "Mul"); ++side) {
    const WithScalar x = unscaled(node.inputs[side]);
    const WithScalar gate = unscaled(node.inputs[1 - side]);
    const auto gated = match_gate(gate.value, x.value, rewriter.graph().rounding_of_constants);
    if (!gated) continue;
    const float factor = x.scalar * gate.scalar * gated->factor;
    if (!std::isnormal(factor)) continue;
    if (is_about(factor, 1)) {
      rewriter.redefine(gated->op, {x.value}, gated->attributes);
    } else {
      Value* result = rewriter.emit(gated->op, {x.value}, gated->attributes);
      rewriter.redefine("Mul", {result, rewriter.scalar(factor)});
    }
    return true;
  }
  return false;
}

/// Removes a pair of factors that cancel: the one that fuse_gate left, and the exporter's final
/// one.
bool cancel_gate_factors(Rewriter& rewriter, const Node& node) {
  const auto outer = match_scalar(&node, "Mul");
  if (!outer) return false;
  const WithScalar inner = unscaled(outer->value);
  const bool is_gate = is(inner.value->producer, "Gelu") || is(inner.value->producer, "HardSwish");
  if (!is_gate || !is_about(inner.scalar * outer->scalar, 1)) return false;
  rewriter.replace(node.output(), inner.value);
  return true;
}

/// The x of `x - mean(x)`.
Value* match_centered(const Value* value) {
  const Node* sub = value->producer;
  return is(sub, "Sub") && match_mean(sub->inputs[1]) == sub->inputs[0] ? sub->inputs[0] : nullptr;
}

bool fuse_standardization(Rewriter& rewriter, const Node& node) {
  const auto root = is(&node, "Div") ? match_root_mean_square(node.inputs[1]) : std::nullopt;
  Value* x = root ? match_centered(node.inputs[0]) : nullptr;
  if (!x || match_centered(root->value) != x) return false;
  rewriter.redefine("LayerNormalization", {x, rewriter.scalar(1)},
                    Attributes().set_real("epsilon", root->scalar));
  return true;
}

bool fuse_layer_norm_parameter(Rewriter& rewriter, const Node& node) {
  const bool scales = is(&node, "Mul");
  for (size_t side = 0; side < 2 && (scales || is(&node, "Add")); ++side) {
    const Node* norm = sole_producer(node.inputs[side], "LayerNormalization");
    Value* parameter = node.inputs[1 - side];
    if (!norm || norm->input(2) || !is_per_channel(parameter, node.inputs[side])) continue;
    if (!scales) {
      rewriter.redefine(norm->op->name, {norm->inputs[0], norm->inputs[1], parameter},
                        norm->attributes);
      return true;
    }
    if (scalar_of(norm->inputs[1]) == 1) {
      rewriter.redefine(norm->op->name, {norm->inputs[0], parameter}, norm->attributes);
      return true;
    }
  }
  return false;
}

}  // namespace

void fuse_long_hand(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (!is_float_tensor(node.output())) return;
    for (const auto rule :
         {fuse_gate, cancel_gate_factors, fuse_standardization, fuse_layer_norm_parameter}) {
      if (rule(rewriter, node)) return;
    }
  });
}

}  // namespace twinfer::engine
