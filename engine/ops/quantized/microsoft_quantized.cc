// The 8-bit operators that onnxruntime's quantizer and optimiser write. They become the standard
// forms, so that a backend has only those to fuse.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/optional_inputs.h"

namespace twinfer::engine {
namespace {

/// The standard operator behind "com.microsoft." and a prefix.
std::string_view standard_name(const Node& node, std::string_view prefix) {
  return node.op->name.substr(std::string_view("com.microsoft.").size() + prefix.size());
}

/// The nodes that replace these operators check their inputs. The rules here give only the type.
template <size_t kInput>
void like_input(const Inference& node) {
  node.outputs[0].type = node.type(kInput);
}

/// The arity allows optional zero points between required inputs, so each required input is checked
/// here.
Value* required(const Node& node, size_t input) {
  if (!node.input(input)) reject({"input ", input, " is missing"});
  return node.inputs[input];
}

/// An input whose scale and zero point follow it.
Value* dequantized(Expansion& graph, const Node& node, size_t input) {
  return graph.emit("DequantizeLinear",
                    {required(node, input), required(node, input + 1), node.input(input + 2)});
}

/// Replaces the node's output. Its zero point follows its scale.
bool requantize(Expansion& graph, const Node& node, Value* result, size_t scale) {
  const ElementType type = node.output()->info.type;
  Value* zero_point = node.input(scale + 1) ? node.inputs[scale + 1] : graph.scalar(0, type);
  if (zero_point->info.type != type) {
    reject({"the output is ", type, ", but its zero point is ", zero_point->info.type});
  }
  return graph.replace_outputs(
      node, {graph.emit("QuantizeLinear", {result, required(node, scale), zero_point})});
}

bool expand_unary(Expansion& graph, const Node& node) {
  Value* x = dequantized(graph, node, 0);
  return requantize(graph, node, graph.emit(standard_name(node, "QLinear"), {x}, node.attributes),
                    3);
}

bool expand_binary(Expansion& graph, const Node& node) {
  Value* result = graph.emit(standard_name(node, "QLinear"),
                             {dequantized(graph, node, 0), dequantized(graph, node, 3)});
  return requantize(graph, node, result, 6);
}

bool expand_where(Expansion& graph, const Node& node) {
  Value* result = graph.emit(
      "Where", {node.inputs[0], dequantized(graph, node, 1), dequantized(graph, node, 4)});
  return requantize(graph, node, result, 7);
}

bool expand_concat(Expansion& graph, const Node& node) {
  std::vector<Value*> parts;
  for (size_t input = 2; input < node.inputs.size(); input += 3) {
    parts.push_back(dequantized(graph, node, input));
  }
  return requantize(graph, node, graph.emit("Concat", parts, node.attributes), 0);
}

bool expand_pool(Expansion& graph, const Node& node) {
  if (!node.attributes.flag("channels_last")) return expand_unary(graph, node);
  Value* x = dequantized(graph, node, 0);
  Permutation order = identity_permutation(known_shape(x).size());
  for (size_t axis = 2; axis < order.size(); ++axis) std::swap(order[1], order[axis]);
  Value* result =
      graph.emit(standard_name(node, "QLinear"), {graph.transpose(x, order)}, node.attributes);
  return requantize(graph, node, graph.transpose(result, inverse(order)), 3);
}

/// Before opset 13, Softmax takes all the axes from `axis` on as one.
bool expand_softmax(Expansion& graph, const Node& node) {
  const int64_t axis = node.attributes.integer("axis", -1);
  if (node.attributes.integer("opset") >= 13 || axis == -1) return expand_unary(graph, node);
  Value* rows = graph.emit("Flatten", {dequantized(graph, node, 0)}, node.attributes);
  Value* shape = graph.emit("Shape", {node.inputs[0]});
  return requantize(graph, node, graph.reshape(graph.emit("Softmax", {rows}), {shape}), 3);
}

void gemm_type(const Inference& node) {
  require_together(node, 7, 8, "y_scale and y_zero_point");
  node.outputs[0].type = node.has(8) ? node.type(8) : ElementType::float32;
}

/// The bias is on the scale of the integer sums, so alpha multiplies it too.
bool expand_gemm(Expansion& graph, const Node& node) {
  enum Input : size_t { kA, kAScale, kB = 3, kBScale, kBZeroPoint, kBias, kOutputScale };
  const bool is_transposed = node.attributes.flag("transB");
  const auto along = [](int64_t axis) { return Attributes().set_integer("axis", axis); };
  Value* scale = required(node, kBScale);
  if (const float alpha = node.attributes.real("alpha", 1); alpha != 1) {
    scale = graph.emit("Mul", {scale, graph.scalar(alpha)});
  }
  Value* a = dequantized(graph, node, kA);
  Value* b = graph.emit("DequantizeLinear", {required(node, kB), scale, node.input(kBZeroPoint)},
                        along(is_transposed ? 0 : 1));
  Value* bias = node.input(kBias);
  if (bias) {
    Value* sum_scale = graph.emit("Mul", {node.inputs[kAScale], scale});
    bias = graph.emit("Expand", {bias, graph.emit("Shape", {sum_scale})});
    bias = graph.emit("DequantizeLinear", {bias, sum_scale}, along(-1));
  }
  Attributes attributes;
  attributes.set_integer("transA", node.attributes.flag("transA") ? 1 : 0)
      .set_integer("transB", is_transposed ? 1 : 0);
  Value* result = graph.emit("Gemm", {a, b, bias}, attributes);
  if (node.input(kOutputScale)) return requantize(graph, node, result, kOutputScale);
  return graph.replace_outputs(node, {result});
}

void quantize_type(const Inference& node) {
  node.outputs[0].type = node.has(2) ? node.type(2) : ElementType::uint8;
}

bool expand_alias(Expansion& graph, const Node& node) {
  return graph.replace_outputs(node,
                               {graph.emit(standard_name(node, ""), node.inputs, node.attributes)});
}

/// Since opset 21, the standard operators of these names take 4-bit tensors too.
constexpr Operator alias(OperatorNames name, void (*type_rule)(const Inference&)) {
  Operator op = expanded(name, 2, 3, type_rule, expand_alias);
  op.traits = Operator::kPacked;
  return op;
}

bool expand_integer_matmul(Expansion& graph, const Node& node) {
  enum Input : size_t { kA, kB, kAScale, kBScale, kAZeroPoint, kBZeroPoint, kBias };
  Value* sums = graph.emit("MatMulInteger", {node.inputs[kA], node.inputs[kB],
                                             node.input(kAZeroPoint), node.input(kBZeroPoint)});
  const auto widened = [&](size_t input) {
    return graph.cast(node.input(input), ElementType::float32);
  };
  Value* scale = graph.emit("Mul", {widened(kAScale), widened(kBScale)});
  Value* result = graph.emit("Mul", {graph.cast(sums, ElementType::float32), scale});
  return graph.replace_outputs(node, {graph.sum(result, widened(kBias))});
}

bool expand_dynamic_matmul(Expansion& graph, const Node& node) {
  enum Input : size_t { kA, kB, kBScale, kBZeroPoint, kBias };
  const std::vector<Value*> a =
      graph.emit_outputs(3, "DynamicQuantizeLinear", std::array{node.inputs[kA]}, {});
  Value* result = graph.emit("com.microsoft.MatMulIntegerToFloat",
                             {a[0], node.inputs[kB], a[1], node.inputs[kBScale], a[2],
                              node.input(kBZeroPoint), node.input(kBias)});
  return graph.replace_outputs(node, {result});
}

/// The weights are dequantized. onnxruntime also rounds the input and each state to 8 bits.
bool expand_lstm(Expansion& graph, const Node& node) {
  constexpr size_t kStandardInputs = 8;
  std::vector<Value*> inputs(kStandardInputs);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = node.input(i);
  for (size_t i = 0; i < 2; ++i) {
    // [directions, depth, gates], with parameters for each direction, and perhaps each gate.
    Value*& weights = inputs[1 + i];
    const auto parameter = [&](size_t input) {
      return graph.reshape(graph.cast(required(node, input), ElementType::float32),
                           {graph.size_of(weights, 0), graph.integers({1, -1})});
    };
    const size_t scale = kStandardInputs + 2 * i;
    Value* centered =
        graph.emit("Sub", {graph.cast(weights, ElementType::float32), parameter(scale + 1)});
    weights = graph.transpose(graph.emit("Mul", {centered, parameter(scale)}), Shape{0, 2, 1});
  }
  const std::vector<Value*> outputs = graph.emit_outputs(3, "LSTM", inputs, node.attributes);
  return graph.replace_outputs(node, {outputs[0], outputs[1], outputs[2]});
}

constexpr auto kOperators = std::to_array<Operator>({
    alias({"com.microsoft.QuantizeLinear", "axis"}, quantize_type),
    alias({"com.microsoft.DequantizeLinear", "axis"}, like_input<1>),
    expanded("com.microsoft.QLinearAdd", 2, 8, like_first, expand_binary),
    expanded("com.microsoft.QLinearMul", 2, 8, like_first, expand_binary),
    expanded("com.microsoft.QLinearSigmoid", 2, 5, like_first, expand_unary),
    expanded({"com.microsoft.QLinearLeakyRelu", "alpha"}, 2, 5, like_first, expand_unary),
    expanded({"com.microsoft.QLinearSoftmax", "axis opset"}, 2, 5, like_first, expand_softmax),
    expanded({"com.microsoft.QLinearAveragePool",
              "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
             2, 5, like_first, expand_pool),
    expanded({"com.microsoft.QLinearGlobalAveragePool", "channels_last"}, 2, 5, like_first,
             expand_pool),
    expanded({"com.microsoft.QLinearConcat", "axis"}, 5, Operator::kVariadic, like_input<1>,
             expand_concat),
    expanded("com.microsoft.QLinearWhere", 9, 9, like_input<1>, expand_where),
    expanded({"com.microsoft.QGemm", "alpha transA transB"}, 2, 9, gemm_type, expand_gemm),
    expanded("com.microsoft.MatMulIntegerToFloat", 4, 7, like_input<2>, expand_integer_matmul),
    expanded("com.microsoft.DynamicQuantizeMatMul", 3, 5, like_first, expand_dynamic_matmul),
    expanded(
        {"com.microsoft.DynamicQuantizeLSTM",
         "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
        3, 12, like_first, expand_lstm, 3),
});

}  // namespace

std::span<const Operator> microsoft_quantized_operators() { return kOperators; }

}  // namespace twinfer::engine
