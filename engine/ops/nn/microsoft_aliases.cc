// Operators of onnxruntime's that ONNX can now say in one node, or a few.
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

/// PyTorch's `unfold`: windows along an axis, with the elements of each on a new last axis.
bool expand_unfold(Expansion& graph, const Node& node) {
  Value* x = node.inputs[0];
  const size_t rank = known_shape(x).size();
  const auto axis = static_cast<int64_t>(resolve_axis(node.attributes.integer("dim", -1), rank));
  const int64_t size = node.attributes.integer("size");
  const int64_t step = node.attributes.integer("step", 1);
  if (size < 1 || size > kMaxElements || step < 1 || step > kMaxElements)
    reject({"size or step is out of range"});
  const auto integer = [&](int64_t number) {
    return graph.scalar(static_cast<double>(number), ElementType::int64);
  };
  Value* length = graph.emit("Squeeze", {graph.size_of(x, axis)});
  Value* starts =
      graph.emit("Range", {integer(0), graph.sum(length, integer(1 - size)), integer(step)});
  Value* indices = graph.sum(graph.emit("Unsqueeze", {starts, graph.integers({1})}),
                             graph.emit("Range", {integer(0), integer(size), integer(1)}));
  Value* windows = graph.emit("Gather", {x, indices}, Attributes().set_integer("axis", axis));
  Permutation order = identity_permutation(rank + 1);
  std::rotate(order.begin() + axis + 1, order.begin() + axis + 2, order.end());
  return graph.replace_outputs(node, {graph.transpose(windows, order)});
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
    expanded({"com.microsoft.UnfoldTensor", "dim size step"}, 1, 1, like_first, expand_unfold),
};

}  // namespace

std::span<const Operator> microsoft_aliases_operators() { return kOperators; }

}  // namespace twinfer::engine
