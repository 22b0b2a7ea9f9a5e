// Operators that onnxruntime had before ONNX did, and that its tools still write.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"

namespace twinfer::engine {
namespace {

bool expand_namesake(Expansion& graph, const Node& node) {
  const std::string_view name = node.op->name.substr(node.op->name.rfind('.') + 1);
  return graph.replace_outputs(node, {graph.emit(name, node.inputs, node.attributes)});
}

bool expand_range(Expansion& graph, const Node& node) {
  const auto scalar = [&](Value* value) {
    return graph.emit("Reshape", {value, graph.integers(ShapeView())});
  };
  Value* step = node.input(2) ? scalar(node.inputs[2]) : graph.scalar(1, node.output()->info.type);
  return graph.replace_outputs(
      node, {graph.emit("Range", {scalar(node.inputs[0]), scalar(node.inputs[1]), step})});
}

bool expand_dims(Expansion& graph, const Node& node) {
  return graph.replace_outputs(node, {graph.emit("Unsqueeze", node.inputs, {})});
}

bool expand_transposed_product(Expansion& graph, const Node& node) {
  return graph.replace_outputs(
      node, {graph.emit("com.microsoft.FusedMatMul", node.inputs, node.attributes)});
}

constexpr std::array kOperators{
    expanded("com.microsoft.ExpandDims", 2, 2, like_first, expand_dims),
    expanded("com.microsoft.GatherND", 2, 2, like_first, expand_namesake),
    expanded({"com.microsoft.GridSample", "align_corners mode padding_mode"}, 2, 2, like_first,
             expand_namesake),
    expanded("com.microsoft.Range", 2, 3, all_numeric, expand_range),
    expanded({"com.microsoft.TransposeMatMul", "alpha transA transB"}, 2, 2, all_floating,
             expand_transposed_product),
    expanded({"com.microsoft.Trilu", "upper"}, 1, 2, like_first, expand_namesake),
};

}  // namespace

std::span<const Operator> microsoft_aliases_operators() { return kOperators; }

}  // namespace twinfer::engine
