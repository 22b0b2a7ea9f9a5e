// The experimental operators that ONNX dropped in its release 1.5. Early zoo models have them.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"

namespace twinfer::engine {
namespace {

Value* times(Expansion& graph, Value* x, float factor) {
  return factor == 1 ? x : graph.emit("Mul", {x, graph.scalar(factor, x->info.type)});
}

Value* list_of(Expansion& graph, std::span<const float> numbers, ShapeView shape) {
  if (checked_byte_size(ElementType::uint8, shape) != numbers.size())
    reject({"it has ", numbers.size(), " values for shape ", shape});
  return graph.graph().add_constant(
      Tensor::of(graph.graph().allocator(), ElementType::float32, shape, numbers));
}

bool expand_affine(Expansion& graph, const Node& node) {
  Value* x = times(graph, node.inputs[0], node.attributes.real("alpha", 1));
  return graph.replace_outputs(
      node, {graph.sum(x, graph.scalar(node.attributes.real("beta", 0), x->info.type))});
}

/// Scale too, which has no bias.
bool expand_image_scaler(Expansion& graph, const Node& node) {
  Value* x = times(graph, node.inputs[0], node.attributes.real("scale", 1));
  const std::span<const float> bias = node.attributes.reals("bias");
  if (!bias.empty())
    x = graph.sum(x, graph.cast(list_of(graph, bias, Shape{std::ssize(bias), 1, 1}), x->info.type));
  return graph.replace_outputs(node, {x});
}

/// `alpha * f(beta * x)`.
bool expand_scaled_activation(Expansion& graph, const Node& node) {
  Value* x = times(graph, node.inputs[0], node.attributes.real("beta", 1));
  x = graph.emit(is(&node, "ScaledTanh") ? "Tanh" : "Softplus", {x});
  return graph.replace_outputs(node, {times(graph, x, node.attributes.real("alpha", 1))});
}

bool expand_crop(Expansion& graph, const Node& node) {
  const ShapeView border = node.attributes.integers("border");  // Left, top, right and bottom.
  const ShapeView size = node.attributes.integers("scale");     // Height and width.
  const auto is_plausible = [](int64_t each) { return each >= 0 && each <= kMaxElements; };
  if (border.size() != 4 || (!size.empty() && size.size() != 2) ||
      !std::ranges::all_of(border, is_plausible) || !std::ranges::all_of(size, is_plausible)) {
    reject({"border ", border, " or scale ", size, " does not describe a rectangle"});
  }
  const auto end = [&](size_t axis) {
    if (!size.empty()) return border[1 - axis] + size[axis];
    return border[3 - axis] == 0 ? INT64_MAX : -border[3 - axis];
  };
  return graph.replace_outputs(
      node, {graph.emit("Slice", {node.inputs[0], graph.integers({border[1], border[0]}),
                                  graph.integers({end(0), end(1)}), graph.integers({2, 3})})});
}

bool expand_dynamic_slice(Expansion& graph, const Node& node) {
  return graph.replace_outputs(node, {graph.emit("Slice", node.inputs, {})});
}

void fill_type(const Inference& node) {
  node.outputs[0].type = element_type_numbered(node.attributes.integer("dtype", 1));
}

Value* filled_shape(Expansion& graph, const Node& node) {
  Value* input = node.input(0);
  if (!input) return graph.integers(node.attributes.integers("shape"));
  Value* sizes = node.attributes.flag("input_as_shape") ? graph.cast(input, ElementType::int64)
                                                        : graph.emit("Shape", {input});
  return graph.concat(0, {sizes, graph.integers(node.attributes.integers("extra_shape"))});
}

bool expand_constant_fill(Expansion& graph, const Node& node) {
  Value* value = graph.scalar(node.attributes.real("value", 0), node.output()->info.type);
  return graph.replace_outputs(node, {graph.emit("Expand", {value, filled_shape(graph, node)})});
}

bool expand_given_fill(Expansion& graph, const Node& node) {
  const std::span<const float> values = node.attributes.reals("values");
  return graph.replace_outputs(node,
                               {graph.reshape(list_of(graph, values, Shape{std::ssize(values)}),
                                              {filled_shape(graph, node)})});
}

constexpr std::array kOperators{
    expanded({"Affine", "alpha beta"}, 1, 1, all_floating, expand_affine),
    expanded({"ConstantFill", "dtype extra_shape input_as_shape shape value"}, 0, 1, fill_type,
             expand_constant_fill),
    expanded({"Crop", "border scale"}, 1, 1, like_first, expand_crop),
    expanded("DynamicSlice", 3, 4, like_first, expand_dynamic_slice),
    expanded({"GivenTensorFill", "extra_shape input_as_shape shape values"}, 0, 1, fill_type,
             expand_given_fill),
    expanded({"ImageScaler", "bias scale"}, 1, 1, all_floating, expand_image_scaler),
    expanded({"ParametricSoftplus", "alpha beta"}, 1, 1, all_floating, expand_scaled_activation),
    expanded({"Scale", "scale"}, 1, 1, all_floating, expand_image_scaler),
    expanded({"ScaledTanh", "alpha beta"}, 1, 1, all_floating, expand_scaled_activation),
};

}  // namespace

std::span<const Operator> experimental_operators() { return kOperators; }

}  // namespace twinfer::engine
