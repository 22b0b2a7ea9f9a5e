#include "engine/quantize/model/opset_conversion.h"

#include "engine/ops/catalog.h"
#include "engine/quantize/model/graph_builder.h"
#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {
namespace {

void drop_attribute(Node& node, std::string_view name) {
  Attributes kept;
  for (const Attribute& attribute : node.attributes.all()) {
    if (attribute.name != name) kept.add(attribute.name, attribute.kind) = attribute;
  }
  node.attributes = kept;
}

/// The opset in which an operator's former attributes became inputs.
int first_opset_with_inputs(std::string_view op) {
  constexpr std::array<std::pair<std::string_view, int>, 10> kOpsets{{{"Upsample", 9},
                                                                      {"Slice", 10},
                                                                      {"TopK", 10},
                                                                      {"Clip", 11},
                                                                      {"Pad", 11},
                                                                      {"ReduceSum", 13},
                                                                      {"Split", 13},
                                                                      {"Squeeze", 13},
                                                                      {"Unsqueeze", 13},
                                                                      {"DFT", 20}}};
  for (const auto& [name, opset] : kOpsets) {
    if (name == op) return opset;
  }
  return 18;  // The other reductions.
}

/// The reader gives a node both forms.
void choose_attributes_or_inputs(GraphBuilder& builder, Node& node, int opset) {
  const auto& names = node.op->former_attributes;
  for (size_t input = 1; input <= names.size(); ++input) {
    if (!names[input - 1] || !node.attributes.has(names[input - 1])) continue;
    if (opset < first_opset_with_inputs(node.op->name)) {
      node.inputs.resize(input);
      while (!node.inputs.back()) node.inputs.pop_back();
      return;
    }
    drop_attribute(node, names[input - 1]);
    // As an attribute its count is a number, but as an input it is a list of one.
    if (is(&node, "TopK")) {
      node.inputs[input] = builder.constant("count", node.inputs[input]->read().reshaped(Shape{1}));
    }
    // As an attribute a bound or a filling is float32, but as an input it has the data's type.
    if (is_float_constant(node.input(input)) && !is(&node, "Upsample")) {
      node.inputs[input] =
          builder.scalar("constant", floats_of(node.inputs[input])[0], node.output()->info.type);
    }
  }
}

/// Before opset 11, the nearest element is the one before when enlarging, and the one after when
/// shrinking.
void convert_resize(GraphBuilder& builder, Node& node) {
  Value* scales = node.inputs[1];
  Value* no_region = builder.floats("roi", Shape{0}, {});
  const auto with_rounding = [&](const char* rounding) {
    return Attributes(node.attributes)
        .set_text("coordinate_transformation_mode", "asymmetric")
        .set_text("nearest_mode", rounding);
  };
  const bool only_enlarges = is(&node, "Upsample") || (is_float_constant(scales) &&
                                                       std::ranges::min(floats_of(scales)) >= 1);
  if (!only_enlarges && node.attributes.text("mode", "nearest") == "nearest") {
    const std::string& name = node.output()->name;
    Value* one = builder.scalar("one", 1);
    Value* shrinking = builder.emit(name + "_shrinking", "Min", {scales, one});
    node.inputs[0] = builder.emit(name + "_shrunk", "Resize",
                                  {node.inputs[0], no_region, shrinking}, with_rounding("ceil"));
    scales = builder.emit(name + "_enlarging", "Max", {scales, one});
  }
  node.op = &operator_named("Resize");
  node.inputs = {node.inputs[0], no_region, scales};
  node.attributes = with_rounding("floor");
}

/// Before opset 11, a negative index picks nothing.
void convert_one_hot(GraphBuilder& builder, Node& node) {
  constexpr ElementType kIndex = ElementType::int64;
  const std::string& name = node.output()->name;
  Value* indices = builder.emit(name + "_indices", "Cast", {node.inputs[0]},
                                Attributes().set_integer("to", static_cast<int64_t>(kIndex)));
  Value* is_negative =
      builder.emit(name + "_negative", "Less", {indices, builder.scalar("zero", 0, kIndex)});
  Value* beyond = builder.scalar("beyond", static_cast<double>(kMaxElements), kIndex);
  node.inputs[0] = builder.emit(name + "_picked", "Where", {is_negative, beyond, indices});
}

/// Before opset 13, it spans every axis from the given one on.
void append_softmax(GraphBuilder& builder, Node& node) {
  const int64_t axis = node.attributes.integer("axis", 1);
  Value* input = node.inputs[0];
  Value* output = node.output();
  node.attributes.set_integer("axis", -1);
  if (axis == -1 || (output->info.shape && axis + 1 == std::ssize(*output->info.shape))) {
    builder.append(node);
    return;
  }
  node.inputs = {builder.emit(output->name + "_rows", "Flatten", {input},
                              Attributes().set_integer("axis", axis))};
  node.outputs = {builder.graph().add_value(output->name + "_flat")};
  builder.append(node);
  builder.emit("", "Reshape",
               {node.output(), builder.emit(output->name + "_shape", "Shape", {input})});
  builder.redirect_to(output);
}

void convert(GraphBuilder& builder, Node& node, int opset) {
  const auto crosses = [&](int version, std::initializer_list<const char*> operators) {
    return node.opset < version && opset >= version &&
           std::ranges::any_of(operators, [&](const char* op) { return is(&node, op); });
  };
  choose_attributes_or_inputs(builder, node, opset);
  if (crosses(9, {"BatchNormalization"})) {
    if (!node.attributes.flag("spatial", true))
      decline({"opset ", opset, ", which quantizing needs, has no \"spatial\" of 0"});
    drop_attribute(node, "spatial");
  }
  if (crosses(10, {"Dropout"}) && node.outputs.size() > 1 && node.outputs[1]->uses > 0)
    decline({"its mask has another type in opset ", opset, ", which quantizing needs"});
  if (crosses(12, {"Dropout"})) drop_attribute(node, "ratio");
  if (crosses(11, {"Resize", "Upsample"})) convert_resize(builder, node);
  if (crosses(11, {"Scatter"})) node.op = &operator_named("ScatterElements");
  if (crosses(11, {"OneHot"})) convert_one_hot(builder, node);
  if (crosses(13, {"Softmax", "LogSoftmax", "Hardmax"})) return append_softmax(builder, node);
  // Folding may have left a Gemm without the bias that it needs before opset 11.
  if (opset < 11 && is(&node, "Gemm") && !node.input(2))
    node.inputs.push_back(builder.scalar("zero", 0));
  builder.append(node);
}

}  // namespace

int unify_opset(Graph& graph) {
  int opset = kOldestOpset;
  graph.visit_graphs([&](const Graph& each) {
    for (const auto& node : each.nodes) opset = std::max(opset, node->opset);
  });
  graph.visit_graphs([&](Graph& each) {
    GraphBuilder::rebuild(
        each, [&](GraphBuilder& builder, Node& node) { convert(builder, node, opset); });
  });
  return opset;
}

}  // namespace twinfer::engine::quant
