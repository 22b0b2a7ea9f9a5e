#include "engine/passes/rare_forms.h"

#include <cmath>

#include "engine/ops/catalog.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

bool is_rare_number(int64_t number) {
  return number != 0 && is_rare(element_type_numbered(number));
}

bool replace_with(Rewriter& rewriter, const Node& node, Value* result) {
  rewriter.replace(node.output(), result);
  return true;
}

Value* gemm_as_matmul(Rewriter& rewriter, const Node& node) {
  Value* a = node.inputs[0];
  Value* b = node.inputs[1];
  if (b->info.shape && b->info.shape->size() != 2)
    reject({"input 1 must be a matrix, not ", to_text(*b->info.shape)});
  if (node.attributes.flag("transA") && known_shape(a).size() > 1) {
    Permutation order = identity_permutation(known_shape(a).size());
    std::swap(order[order.size() - 2], order.back());
    a = rewriter.transpose(a, order);
  }
  if (node.attributes.flag("transB")) b = rewriter.transpose(b, Shape{1, 0});

  // A fraction times an integer is truncated only at the end.
  const ElementType type = a->info.type;
  const float alpha = node.attributes.real("alpha", 1);
  const float beta = node.input(2) ? node.attributes.real("beta", 1) : 0;
  const bool are_whole = std::floor(alpha) == alpha && std::floor(beta) == beta;
  const ElementType wide = is_floating(type) ? type
                           : are_whole       ? ElementType::int64
                                             : ElementType::float64;
  const auto scaled = [&](Value* value, float factor) {
    value = rewriter.cast(value, wide);
    return factor == 1 ? value : rewriter.emit("Mul", {value, rewriter.scalar(factor, wide)});
  };
  Value* product = scaled(rewriter.emit("MatMul", {scaled(a, 1), scaled(b, 1)}), alpha);
  if (beta == 0) return rewriter.cast(product, type);
  if (product->info.shape && node.inputs[2]->info.shape)
    require_broadcast_to(*node.inputs[2]->info.shape, *product->info.shape, "the bias");
  return rewriter.cast(rewriter.sum(product, scaled(node.inputs[2], beta)), type);
}

Value* scatter_mean(Rewriter& rewriter, const Node& node) {
  const ElementType type = node.inputs[0]->info.type;
  if (type == ElementType::boolean || is_rare(type) || type != node.inputs[2]->info.type)
    reject({"a mean needs data and updates of one numeric type"});
  const ElementType wide = is_floating(type)             ? ElementType::float64
                           : type == ElementType::uint64 ? type
                                                         : ElementType::int64;
  Attributes adding = node.attributes;
  adding.set_text("reduction", "add");
  const std::array operands{rewriter.cast(node.inputs[0], wide),
                            rewriter.cast(node.inputs[2], wide)};
  const auto total_of = [&](FunctionRef<Value*(Value*)> term) {
    return rewriter.emit(node.op->name, {term(operands[0]), node.inputs[1], term(operands[1])},
                         adding);
  };
  Value* counts = total_of([&](Value* x) {
    return rewriter.emit("Expand", {rewriter.scalar(1, wide), rewriter.emit("Shape", {x})});
  });
  if (is_floating(type)) {
    Value* sums = total_of([](Value* x) { return x; });
    return rewriter.cast(rewriter.emit("Div", {sums, counts}), type);
  }

  // A sum of integers may overflow where their mean does not, so each half is added on its own.
  Value* base = rewriter.scalar(0x1p32, wide);
  const auto low = [&](Value* x, Value* divisor) { return rewriter.emit("Mod", {x, divisor}); };
  const auto high = [&](Value* x, Value* divisor) {
    return rewriter.emit("Div", {rewriter.emit("Sub", {x, low(x, divisor)}), divisor});
  };
  Value* highs = total_of([&](Value* x) { return high(x, base); });
  Value* lows = total_of([&](Value* x) { return low(x, base); });
  Value* rest = rewriter.sum(rewriter.emit("Mul", {low(highs, counts), base}), lows);
  return rewriter.cast(
      rewriter.sum(rewriter.emit("Mul", {high(highs, counts), base}), high(rest, counts)), type);
}

bool rewrite_cast(Rewriter& rewriter, Node& node) {
  Value* input = node.inputs[0];
  const ElementType from = input->info.type;
  const ElementType to = node.input(1) ? node.inputs[1]->info.type
                                       : element_type_numbered(node.attributes.integer("to"));
  if (!is_rare(from) && !is_rare(to)) return false;
  if (from == to || from == ElementType::string || to == ElementType::string)
    return replace_with(rewriter, node, cast_numbers_or_strings(rewriter, input, to));
  Attributes attributes = node.attributes;
  rewriter.redefine("twinfer.CastRare", {input},
                    attributes.set_integer("to", static_cast<int64_t>(to)));
  return false;
}

bool rewrite_string_move(Rewriter& rewriter, const Node& node) {
  const std::vector<Value*> results =
      emit_on_any_type(rewriter, node.outputs.size(), node.op->name, node.inputs, node.attributes);
  // Replacing the last output releases the inputs, and one of the results may be among those.
  for (Value* result : results) ++result->uses;
  for (size_t i = 0; i < results.size(); ++i) rewriter.replace(node.outputs[i], results[i]);
  for (Value* result : results) --result->uses;
  return true;
}

}  // namespace

bool rewrite_rare_form(Rewriter& rewriter, Node& node) {
  if (is_gemm_of_any_rank(node))
    return replace_with(rewriter, node, gemm_as_matmul(rewriter, node));
  if (scatters_mean(node)) return replace_with(rewriter, node, scatter_mean(rewriter, node));
  if (is(&node, "Cast") || is(&node, "CastLike")) return rewrite_cast(rewriter, node);

  const auto takes = [&](auto is_wanted) {
    return std::ranges::any_of(
        node.inputs, [&](const Value* input) { return input && is_wanted(input->info.type); });
  };
  if (is(&node, "QuantizeLinear") || is(&node, "DequantizeLinear")) {
    if (takes(is_rare) || is_rare_number(node.attributes.integer("output_dtype", 0))) {
      node.op = &operator_named(is(&node, "QuantizeLinear") ? "twinfer.QuantizeRare"
                                                            : "twinfer.DequantizeRare");
    }
    return false;
  }
  return takes([](ElementType type) { return type == ElementType::string; }) &&
         only_moves_or_compares(node.op->name) && rewrite_string_move(rewriter, node);
}

}  // namespace twinfer::engine
