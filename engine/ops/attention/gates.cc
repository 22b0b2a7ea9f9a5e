// The gates that onnxruntime's builder of decoders fuses. They are taken apart again.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

Value* widened(Expansion& graph, const Node& node, size_t input) {
  return graph.cast(node.input(input), arithmetic_type(node.output()->info.type));
}

void gated_add_type(const Inference& node) {
  if (node.has(3)) decline({"gate_weight is not supported"});
  all_floating(node);
}

bool expand_gated_add(Expansion& graph, const Node& node) {
  Value* gated = graph.emit("Mul", {widened(graph, node, 1), widened(graph, node, 2)});
  return graph.replace_outputs(node, {graph.sum(widened(graph, node, 0), gated)});
}

bool expand_gated_norm(Expansion& graph, const Node& node) {
  Value* x = widened(graph, node, 0);
  Value* scale = widened(graph, node, 1);
  const auto last = static_cast<int64_t>(known_shape(x).size()) - 1;
  if (last < 0 || known_shape(scale).size() != 1)
    reject({"the input needs an axis, and the scale must have exactly one"});
  Value* leading = graph.sizes_of(x, 0, last);
  Value* groups = graph.emit("Div", {graph.size_of(x, last), graph.size_of(scale, 0)});
  Value* normalized = graph.emit(
      "RMSNormalization", {graph.reshape(x, {leading, groups, graph.size_of(scale, 0)}), scale},
      Attributes().set_real("epsilon", node.attributes.real("epsilon", 1e-5F)));
  const bool swishes = node.attributes.choice("activation", {"silu", "swish", "sigmoid"}) < 2;
  Value* gate = graph.emit(swishes ? "Swish" : "Sigmoid", {widened(graph, node, 2)});
  Value* joined = graph.reshape(normalized, {leading, graph.size_of(x, last)});
  return graph.replace_outputs(node, {graph.emit("Mul", {joined, gate})});
}

void recurrence_gates_type(const Inference& node) {
  each_floating(node);
  if (node.outputs.size() > 1 && !node.has(3)) reject({"the output beta needs the input b"});
}

bool expand_recurrence_gates(Expansion& graph, const Node& node) {
  Value* step =
      graph.emit("Softplus", {graph.sum(widened(graph, node, 0), widened(graph, node, 1))});
  Value* beta = node.input(3) ? graph.emit("Sigmoid", {widened(graph, node, 3)}) : nullptr;
  return graph.replace_outputs(node, {graph.emit("Mul", {step, widened(graph, node, 2)}), beta});
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded("com.microsoft.GatedAdd", 3, 4, gated_add_type, expand_gated_add),
    expanded({"com.microsoft.GatedRMSNorm", "activation epsilon"}, 3, 3, all_floating,
             expand_gated_norm),
    expanded("com.microsoft.LinearAttentionGate", 3, 4, recurrence_gates_type,
             expand_recurrence_gates, 2),
});

}  // namespace

std::span<const Operator> gates_operators() { return kOperators; }

}  // namespace twinfer::engine
