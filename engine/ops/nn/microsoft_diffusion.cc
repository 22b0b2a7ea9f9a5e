// What onnxruntime's optimiser fuses in diffusion models. They are taken apart again.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"

namespace twinfer::engine {
namespace {

Value* channels_first(Expansion& graph, Value* images) {
  return graph.transpose(images, Shape{0, 3, 1, 2});
}
Value* channels_last(Expansion& graph, Value* images) {
  return graph.transpose(images, Shape{0, 2, 3, 1});
}

/// SkipGroupNorm too, which first adds a skip and a bias, and gives that sum as well.
bool expand_group_norm(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  const bool is_last = attributes.flag("channels_last", true);
  if (node.input(3) && !is_last) decline({"a skip needs channels_last"});
  const auto operand = [&](size_t input) {
    return graph.cast(node.input(input), arithmetic_type(node.output()->info.type));
  };
  Value* skip = operand(3);
  if (skip && known_shape(skip).size() == 2)
    skip = graph.emit("Unsqueeze", {skip, graph.integers({1, 2})});
  Value* sum = graph.sum(graph.sum(operand(0), skip), operand(4));
  Value* result = graph.emit("GroupNormalization",
                             {is_last ? channels_first(graph, sum) : sum, operand(1), operand(2)},
                             Attributes()
                                 .set_integer("num_groups", attributes.integer("groups"))
                                 .set_real("epsilon", attributes.real("epsilon", 1e-5F)));
  if (attributes.flag("activation")) result = graph.emit("Swish", {result});
  return graph.replace_outputs(node, {is_last ? channels_last(graph, result) : result, sum});
}

bool expand_bias_add(Expansion& graph, const Node& node) {
  return graph.replace_outputs(
      node, {graph.sum(graph.sum(node.inputs[0], node.inputs[1]), node.inputs[2])});
}

bool expand_split_gelu(Expansion& graph, const Node& node) {
  const std::vector<Value*> halves =
      graph.emit_outputs(2, "Split", std::array{graph.sum(node.inputs[0], node.inputs[1])},
                         Attributes().set_integer("axis", -1));
  return graph.replace_outputs(node,
                               {graph.emit("Mul", {halves[0], graph.emit("Gelu", {halves[1]})})});
}

bool expand_conv(Expansion& graph, const Node& node) {
  Value* result = graph.emit(
      "Conv",
      {channels_first(graph, node.inputs[0]), channels_first(graph, node.inputs[1]), node.input(2)},
      node.attributes);
  return graph.replace_outputs(node, {channels_last(graph, result)});
}

constexpr std::array kOperators{
    expanded("com.microsoft.BiasAdd", 3, 3, all_floating, expand_bias_add),
    expanded("com.microsoft.BiasSplitGelu", 2, 2, all_floating, expand_split_gelu),
    expanded({"com.microsoft.GroupNorm", "activation channels_last epsilon groups"}, 3, 3,
             each_floating, expand_group_norm),
    expanded({"com.microsoft.NhwcConv", "auto_pad dilations group kernel_shape pads strides"}, 2, 3,
             all_floating, expand_conv),
    expanded({"com.microsoft.SkipGroupNorm", "activation channels_last epsilon groups"}, 4, 5,
             each_floating, expand_group_norm, 2),
};

}  // namespace

std::span<const Operator> microsoft_diffusion_operators() { return kOperators; }

}  // namespace twinfer::engine
