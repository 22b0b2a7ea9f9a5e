// The activations and products that onnxruntime's optimiser fuses. They are taken apart again, and
// each backend fuses what suits it.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

bool expand_gelu(Expansion& graph, const Node& node) {
  const ElementType type = arithmetic_type(node.output()->info.type);
  Value* x = graph.sum(graph.cast(node.inputs[0], type), graph.cast(node.input(1), type));
  const char* form = is(&node, "com.microsoft.FastGelu") ? "tanh" : "none";
  return graph.replace_outputs(
      node, {graph.emit("Gelu", {x}, Attributes().set_text("approximate", form))});
}

void gelu_type(const Inference& node) {
  all_floating(node);
  if (!node.has(1) || !node.inputs[0]->shape) return;
  require_rank_at_least(node, 0, 1);
  require_shape(node, 1, {node.shape(0).back()}, "the bias");
}

bool expand_quick_gelu(Expansion& graph, const Node& node) {
  const float alpha = node.attributes.real("alpha", 1.702F);
  return graph.replace_outputs(
      node, {graph.emit("Swish", {node.inputs[0]}, Attributes().set_real("alpha", alpha))});
}

/// With `batch_flag`, the first axis is the matrix's, and goes after the batch's axes.
Value* reordered(Expansion& graph, const Node& node, size_t input, const char* matrix_flag,
                 const char* batch_flag) {
  Value* tensor = node.inputs[input];
  const bool swaps = node.attributes.flag(matrix_flag);
  const bool moves_first = node.attributes.flag(batch_flag);
  if ((!swaps && !moves_first) || known_shape(tensor).size() < 2) return tensor;
  Permutation order = identity_permutation(known_shape(tensor).size());
  const size_t rows = order.size() - 2;
  for (size_t axis = 0; moves_first && axis < rows; ++axis) std::swap(order[axis], order[axis + 1]);
  if (swaps) std::swap(order[rows], order[rows + 1]);
  return graph.transpose(tensor, order);
}

bool expand_matmul(Expansion& graph, const Node& node) {
  const ElementType type = arithmetic_type(node.output()->info.type);
  Value* a = graph.cast(reordered(graph, node, 0, "transA", "transBatchA"), type);
  Value* b = graph.cast(reordered(graph, node, 1, "transB", "transBatchB"), type);
  Value* result = graph.emit("MatMul", {a, b});
  if (const float alpha = node.attributes.real("alpha", 1); alpha != 1) {
    result = graph.emit("Mul", {result, graph.scalar(alpha, type)});
  }
  return graph.replace_outputs(node, {result});
}

/// Copies an attribute, if it is there, under a new name.
void copy_attribute(const Attributes& from, std::string_view name, Attributes& to,
                    std::string_view new_name) {
  const Attribute* attribute = from.find(name);
  if (attribute) (to.add(new_name, attribute->kind) = *attribute).name = new_name;
}

Attributes only(const Attributes& from, std::initializer_list<const char*> names) {
  Attributes kept;
  for (const char* name : names) copy_attribute(from, name, kept, name);
  return kept;
}

bool expand_gemm(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  Value* result =
      graph.emit("Gemm", node.inputs, only(attributes, {"alpha", "beta", "transA", "transB"}));
  if (attributes.has("activation")) {
    static_cast<void>(attributes.choice(
        "activation", {"Relu", "LeakyRelu", "ThresholdedRelu", "Elu", "Selu", "Sigmoid",
                       "HardSigmoid", "Softplus", "Softsign", "Tanh"}));
    Attributes parameters;
    for (const char* name : {"alpha", "beta", "gamma"}) {
      copy_attribute(attributes, compose({"activation_", name}), parameters, name);
    }
    result = graph.emit(attributes.text("activation", ""), {result}, parameters);
  }
  return graph.replace_outputs(node, {result});
}

Value* activate_conv(Expansion& graph, const Attributes& attributes, Value* x) {
  if (!attributes.has("activation")) return x;
  constexpr std::array<size_t, 7> kParameterCounts{0, 0, 0, 0, 1, 2, 2};
  const size_t count = kParameterCounts[attributes.choice(
      "activation", {"Relu", "Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "HardSigmoid", "Clip"})];
  const std::string_view op = attributes.text("activation", "");
  const std::span<const float> given = attributes.reals("activation_params");
  if (given.size() < count) reject({op, " needs ", count, " activation_params"});
  if (op == "Clip") {
    return graph.emit(
        op, {x, graph.scalar(given[0], x->info.type), graph.scalar(given[1], x->info.type)});
  }
  Attributes parameters;
  for (size_t i = 0; i < count; ++i) parameters.set_real(i == 0 ? "alpha" : "beta", given[i]);
  return graph.emit(op, {x}, parameters);
}

bool expand_conv(Expansion& graph, const Node& node) {
  Value* product = graph.emit(
      "Conv", {node.inputs[0], node.inputs[1], node.input(2)},
      only(node.attributes, {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
  return graph.replace_outputs(
      node, {activate_conv(graph, node.attributes, graph.sum(product, node.input(3)))});
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded("com.microsoft.Gelu", 1, 1, gelu_type, expand_gelu),
    expanded("com.microsoft.BiasGelu", 2, 2, gelu_type, expand_gelu),
    expanded("com.microsoft.FastGelu", 1, 2, gelu_type, expand_gelu),
    expanded({"com.microsoft.QuickGelu", "alpha"}, 1, 1, all_floating, expand_quick_gelu),
    expanded({"com.microsoft.FusedMatMul", "alpha transA transB transBatchA transBatchB"}, 2, 2,
             all_floating, expand_matmul),
    expanded(
        {"com.microsoft.FusedGemm",
         "activation activation_alpha activation_beta activation_gamma alpha beta transA transB"},
        2, 3, all_floating, expand_gemm),
    expanded({"com.microsoft.FusedConv",
              "activation activation_params auto_pad dilations group kernel_shape pads strides"},
             2, 4, all_floating, expand_conv),
});

}  // namespace

std::span<const Operator> microsoft_fusions_operators() { return kOperators; }

}  // namespace twinfer::engine
