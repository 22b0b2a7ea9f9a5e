// PyTorch exports atan2(y, x) long-hand, as
//
//   angle = atan(y / x);  x < 0 ? (y > 0 ? angle + pi : angle - pi) : angle
//
// That gives -pi where y is 0, and NaN where both are. atan2 gives +pi and 0. Elsewhere such ties
// are rare, but a real signal's first and last bins have no imaginary part, and silence has no
// parts at all. So where y and x come from a Fourier transform, this pass gives the true phase.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "engine/core/conversion.h"
#include "engine/passes/matching.h"
#include "engine/passes/passes.h"

namespace twinfer::engine {
namespace {

std::optional<double> number_of(const Value* value) {
  const Tensor& constant = value->info.constant;
  if (!constant || constant.size() != 1) return std::nullopt;
  return element_at<double>(constant.view(), 0);
}

/// The DFT or STFT whose elements `value` holds, moved or scaled. Null if there is none.
const Node* transform_behind(const Value* value) {
  constexpr std::array kMoves{"Cast", "Gather", "Slice", "Split", "Transpose"};
  const Node* node = value->producer;
  while (node && !is(node, "STFT") && !is(node, "DFT")) {
    const bool scales = (is(node, "Mul") || is(node, "Div")) && node->inputs[1]->info.shape &&
                        product(*node->inputs[1]->info.shape).is(1);
    const auto is_move = [&](const char* op) { return is(node, op); };
    if (!scales && !node->op->has(Operator::kView) && std::ranges::none_of(kMoves, is_move))
      return nullptr;
    node = node->inputs[0]->producer;
  }
  return node;
}

bool compares_with_zero(const Value* condition, const char* op, const Value* value) {
  const Node* node = condition->producer;
  return is(node, op) && node->inputs[0] == value && number_of(node->inputs[1]) == 0;
}

/// The constant of `angle + pi` or `angle - pi`. In a float16 model it is 0.001 off.
Value* match_half_turn(const Value* value, const char* op, const Value* angle) {
  const Node* node = value->producer;
  if (!is(node, op) || node->inputs[0] != angle) return nullptr;
  const bool is_pi = std::abs(number_of(node->inputs[1]).value_or(0) - std::numbers::pi) < 2e-3;
  return is_pi ? node->inputs[1] : nullptr;
}

void mend_phase(Rewriter& rewriter, const Node& node) {
  if (!is(&node, "Where")) return;
  const Node* left_half = node.inputs[1]->producer;
  const Value* angle = node.inputs[2];
  const Node* slope = is(angle->producer, "Atan") ? angle->producer->inputs[0]->producer : nullptr;
  if (!is(left_half, "Where") || !is(slope, "Div")) return;
  Value* y = slope->inputs[0];
  Value* x = slope->inputs[1];
  Value* above = match_half_turn(left_half->inputs[1], "Add", angle);
  Value* below = match_half_turn(left_half->inputs[2], "Sub", angle);
  if (!above || !below || !compares_with_zero(node.inputs[0], "Less", x) ||
      !compares_with_zero(left_half->inputs[0], "Greater", y) || !transform_behind(x) ||
      transform_behind(x) != transform_behind(y)) {
    return;
  }

  Value* zero = rewriter.scalar(0, y->info.type);
  // Adding zero turns an x of -0 into +0, so that the slope has the sign of y.
  Value* ratio = rewriter.emit("Div", {y, rewriter.emit("Add", {x, zero})});
  Value* is_origin =
      rewriter.emit("And", {rewriter.emit("Equal", {y, zero}), rewriter.emit("Equal", {x, zero})});
  Value* mended = rewriter.emit("Atan", {rewriter.emit("Where", {is_origin, zero, ratio})});
  Value* turned = rewriter.emit(
      "Where", {rewriter.emit("GreaterOrEqual", {y, zero}), rewriter.emit("Add", {mended, above}),
                rewriter.emit("Sub", {mended, below})});
  rewriter.redefine("Where", {node.inputs[0], turned, mended});
}

}  // namespace

void mend_fourier_phases(Graph& graph) {
  const auto is_arctangent = [](const auto& node) { return is(node.get(), "Atan"); };
  if (std::ranges::none_of(graph.nodes, is_arctangent)) return;
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) { mend_phase(rewriter, node); });
}

}  // namespace twinfer::engine
