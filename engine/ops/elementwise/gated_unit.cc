// GeGLU and SwiGLU: an activation of one input, times the other.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"

namespace twinfer::engine {
namespace {

void gated_type(const Inference& node) {
  all_floating(node);
  if (node.inputs[0]->shape && node.inputs[1]->shape)
    require_shape(node, 1, node.shape(0), "the linear input");
}

bool expand(Expansion& graph, const Node& node) {
  Value* gate =
      graph.emit(is(&node, "GeGLU") ? "Gelu" : "Swish", {node.inputs[0]}, node.attributes);
  return graph.replace_outputs(node, {graph.emit("Mul", {gate, node.inputs[1]})});
}

constexpr std::array kOperators{
    expanded({"GeGLU", "approximate"}, 2, 2, gated_type, expand),
    expanded({"SwiGLU", "alpha"}, 2, 2, gated_type, expand),
};

}  // namespace

std::span<const Operator> gated_unit_operators() { return kOperators; }

}  // namespace twinfer::engine
