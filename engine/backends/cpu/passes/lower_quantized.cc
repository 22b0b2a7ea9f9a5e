// Every way of writing a product of 8-bit tensors becomes IntegerConv or IntegerMatMul.
#include <cmath>

#include "engine/backends/cpu/passes/lower_block_weights.h"
#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/ops/tensor/transpose.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// Up to this depth no sum overflows, so integers give what the floats of a QDQ graph stand for.
constexpr size_t kMostExactDepth = 32'768;

bool has_one_element(const Value* value) {
  return value->info.shape && product(*value->info.shape).is(1);
}

/// The operands of an integer product, while they are gathered from the node that it replaces.
class IntegerProduct {
 public:
  IntegerProduct(Rewriter& rewriter, const Node& node, bool is_conv)
      : rewriter_(rewriter), node_(node), is_conv_(is_conv), inputs_(affine::kIntegerInputCount) {}

  /// False if there is no kernel for such operands.
  bool take(Value* input, Value* input_zero_point, Value* weights, Value* weight_zero_point,
            size_t channel_axis) {
    if (!input->info.shape || (input_zero_point && !has_one_element(input_zero_point)) ||
        !weights->is_constant() || !is_byte(weights->info.type)) {
      return false;
    }
    const Shape shape = settled_shape(weights->info);
    if (element_count(shape) == 0 || shape.size() > (is_conv_ ? 5 : 2) || shape.size() < 2) {
      return false;
    }
    channel_axis_ = channel_axis;
    channels_ = shape[channel_axis];
    depth_ = element_count(shape) / static_cast<size_t>(channels_);
    inputs_[affine::kInput] = input;
    inputs_[affine::kInputZeroPoint] = input_zero_point;
    inputs_[affine::kWeights] = weights;
    return take_per_channel(affine::kWeightZeroPoint, weight_zero_point);
  }

  /// False unless it is left out, or is a constant with one number or one for each channel.
  bool take_per_channel(size_t input, Value* constant) {
    if (!constant) return true;
    if (!constant->is_constant() || rank_of(constant) > 2) return false;
    const Dims& shape = *constant->info.shape;
    const Dim count = product(shape);
    if (!count.is(1) && !(count.is(channels_) && shape.back().is(channels_))) return false;
    inputs_[input] = rewriter_.emit("Reshape", {constant, rewriter_.integers({-1})});
    return true;
  }

  bool take_scales(float input_scale, Value* weight_scale) {
    return weight_scale->is_constant() && weight_scale->info.type == ElementType::float32 &&
           take_per_channel(affine::kScale,
                            rewriter_.emit("Mul", {weight_scale, rewriter_.scalar(input_scale)}));
  }

  /// A bias in units of the sums joins them, as in QLinearConv. Any other is added as a float.
  bool take_bias(Value* bias) {
    if (!bias || !is_dequantized_constant(bias)) return take_per_channel(affine::kBias, bias);
    const Node& dequantize = *bias->producer;
    if (dequantize.inputs[0]->info.type == ElementType::int32 &&
        dequantize.attributes.integer("block_size", 0) == 0 && is_zero(dequantize.input(2)) &&
        has_scale_of_sums(*dequantize.inputs[1])) {
      return take_per_channel(affine::kIntegerBias, dequantize.inputs[0]);
    }
    return take_per_channel(affine::kBias, fold_producer(rewriter_, bias));
  }

  [[nodiscard]] size_t depth() const { return depth_; }

  void replace_node(const TensorQuantization& output) {
    Attributes attributes = is_conv_ ? node_.attributes : Attributes();
    store_quantization(attributes, quantized::kOutput, output);
    if (!is_conv_) {
      attributes.set_integer("transB", channel_axis_ == 0 ? 1 : 0);
      return rewriter_.redefine(affine::kIntegerMatMul, inputs_, attributes);
    }
    Value*& input = inputs_[affine::kInput];
    input =
        rewriter_.emit("Transpose", {input}, with_permutation(to_channels_last(rank_of(input))));
    redefine_as_channels_first(rewriter_, node_,
                               rewriter_.emit(affine::kIntegerConv, inputs_, attributes));
  }

 private:
  static bool is_zero(const Value* constant) {
    const Tensor tensor = constant ? constant->read() : Tensor();
    return !tensor ||
           std::ranges::all_of(tensor.bytes(), [](std::byte x) { return x == std::byte{}; });
  }

  [[nodiscard]] bool has_scale_of_sums(const Value& scale) const {
    const Tensor given = scale.read();
    const Tensor wanted = inputs_[affine::kScale]->read();
    if (given.type() != wanted.type() || given.size() != wanted.size()) return false;
    return std::ranges::equal(std::span(given.as<float>(), given.size()),
                              std::span(wanted.as<float>(), wanted.size()),
                              [](float a, float b) { return std::fabs(a - b) <= 0x1p-22F * b; });
  }

  Rewriter& rewriter_;
  const Node& node_;
  bool is_conv_;
  std::vector<Value*> inputs_;
  size_t channel_axis_ = 0;
  int64_t channels_ = 0;
  size_t depth_ = 0;
};

/// ConvInteger or MatMulInteger.
void lower_integer(Rewriter& rewriter, const Node& node, bool is_conv) {
  IntegerProduct product(rewriter, node, is_conv);
  if (product.take(node.inputs[0], node.input(2), node.inputs[1], node.input(3), is_conv ? 0 : 1)) {
    product.replace_node({ElementType::int32});
  }
}

/// If the second matrix is not constant, QLinearMatMul becomes an integer product and separate
/// rescaling nodes.
void split_linear_matmul(Rewriter& rewriter, const Node& node) {
  const std::vector<Value*>& in = node.inputs;
  const auto is_float_number = [](const Value* value) {
    return has_one_element(value) && is_float_tensor(value) && rank_of(value) <= 1;
  };
  if (!std::ranges::all_of(std::array{in[1], in[4], in[6]}, is_float_number) ||
      !node.output()->info.shape || rank_of(node.output()) == 0) {
    return;
  }
  Value* sums = rewriter.emit("MatMulInteger", {in[0], in[3], in[2], in[5]});
  Value* factor = rewriter.emit("Div", {rewriter.emit("Mul", {in[1], in[4]}), in[6]});
  Value* scaled = rewriter.emit("Mul", {rewriter.cast(sums, ElementType::float32), factor});
  rewriter.replace(node.output(),
                   rewriter.emit("QuantizeLinear", {scaled, rewriter.scalar(1), in[7]}));
}

/// QLinearConv or QLinearMatMul.
void lower_linear(Rewriter& rewriter, const Node& node, bool is_conv) {
  const std::vector<Value*>& in = node.inputs;
  const auto input = quantization_of(in[0]->info.type, in[1], in[2]);
  const auto output = quantization_of(in[7]->info.type, in[6], in[7]);
  IntegerProduct product(rewriter, node, is_conv);
  if (input && output && product.take(in[0], in[2], in[3], in[5], is_conv ? 0 : 1) &&
      product.take_scales(input->scale, in[4]) &&
      product.take_per_channel(affine::kIntegerBias, node.input(8))) {
    return product.replace_node(*output);
  }
  if (!is_conv) split_linear_matmul(rewriter, node);
}

/// Conv, Gemm or MatMul of two tensors that are dequantized.
bool lower_dequantized(Rewriter& rewriter, const Node& node, size_t channel_axis) {
  const Node* of_input = node.inputs[0]->producer;
  const auto input = as_dequantize(of_input);
  if (!input) return false;
  const Node& of_weights = *node.inputs[1]->producer;
  if (!has_one_element(of_weights.inputs[1]) &&
      (of_weights.attributes.integer("block_size", 0) != 0 ||
       resolve_axis(of_weights.attributes.integer("axis", 1), rank_of(node.inputs[1])) !=
           channel_axis)) {
    return false;
  }
  IntegerProduct product(rewriter, node, is(&node, "Conv"));
  if (!product.take(of_input->inputs[0], of_input->input(2), of_weights.inputs[0],
                    of_weights.input(2), channel_axis) ||
      product.depth() > kMostExactDepth ||
      !product.take_scales(input->scale, of_weights.inputs[1]) ||
      !product.take_bias(node.input(2))) {
    return false;
  }
  product.replace_node({ElementType::float32});
  return true;
}

void lower_float_product(Rewriter& rewriter, const Node& node) {
  if (!is_dequantized_constant(node.inputs[1])) return;
  if (is(&node, "Conv")) {
    lower_dequantized(rewriter, node, 0);
    return;
  }
  const Attributes& attributes = node.attributes;
  const bool is_gemm = is(&node, "Gemm");
  if (is_gemm && (attributes.flag("transA") || attributes.real("alpha", 1) != 1 ||
                  attributes.real("beta", 1) != 1)) {
    return;
  }
  const size_t channel_axis = is_gemm && attributes.flag("transB") ? 0 : 1;
  if (!lower_dequantized(rewriter, node, channel_axis)) {
    lower_block_weights(rewriter, node, channel_axis);
  }
}

/// True if each element of the output is one of the first input's, whatever the others are.
bool only_selects(const Node& node) {
  if (is(&node, "Resize") || is(&node, "Upsample")) {
    return node.attributes.text("mode", "nearest") == "nearest" &&
           node.attributes.text("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  }
  constexpr std::array kMoves{"DepthToSpace", "Expand",       "Gather", "MaxPool",  "Slice",
                              "Split",        "SpaceToDepth", "Tile",   "Transpose"};
  return node.op->has(Operator::kView) ||
         (std::ranges::any_of(kMoves, [&](const char* op) { return is(&node, op); }) &&
          (node.outputs.size() == 1 || is(&node, "Split")));
}

/// Moves a DequantizeLinear after a node that only selects elements. That node then moves bytes,
/// and the DequantizeLinear can fuse with the next one.
void sink_dequantize(Rewriter& rewriter, const Node& node) {
  const Node* dequantize = node.input(0) ? node.inputs[0]->producer : nullptr;
  if (!as_dequantize(dequantize)) return;
  std::vector<Value*> inputs = node.inputs;
  inputs[0] = dequantize->inputs[0];
  if (node.op->has(Operator::kShapeOnly)) {
    return rewriter.redefine(node.op->name, inputs, node.attributes);
  }
  if (!only_selects(node)) return;
  std::vector<Value*> outputs =
      rewriter.emit_outputs(node.outputs.size(), node.op->name, inputs, node.attributes);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = rewriter.emit("DequantizeLinear",
                               {outputs[i], dequantize->inputs[1], dequantize->input(2)});
    outputs[i]->name = node.outputs[i]->name;
  }
  for (size_t i = 0; i < outputs.size(); ++i) rewriter.replace(node.outputs[i], outputs[i]);
}

/// Quantizes each part, and joins bytes.
void hoist_quantize(Rewriter& rewriter, const Node& node) {
  const Node* concat = sole_producer(node.inputs[0], "Concat");
  if (!concat) return;
  std::vector<Value*> parts = concat->inputs;
  std::vector<Value*> inputs = node.inputs;
  for (Value*& part : parts) {
    inputs[0] = part;
    part = rewriter.emit("QuantizeLinear", inputs, node.attributes);
  }
  rewriter.redefine("Concat", parts, concat->attributes);
}

}  // namespace

void lower_quantized(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (is(&node, "ConvInteger")) return lower_integer(rewriter, node, true);
    if (is(&node, "MatMulInteger")) return lower_integer(rewriter, node, false);
    if (is(&node, "QLinearConv")) return lower_linear(rewriter, node, true);
    if (is(&node, "QLinearMatMul")) return lower_linear(rewriter, node, false);
    if (is_weighted_product(node)) return lower_float_product(rewriter, node);
    if (as_quantize(&node)) return hoist_quantize(rewriter, node);
    sink_dequantize(rewriter, node);
  });
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (!is_dequantized_constant(node.output())) return;
    Value* folded = fold_producer(rewriter, node.output());
    if (folded != node.output()) rewriter.replace(node.output(), folded);
  });
}

}  // namespace twinfer::engine
