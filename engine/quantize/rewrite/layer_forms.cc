#include "engine/quantize/rewrite/layer_forms.h"

#include <cmath>

namespace twinfer::engine::quant {
namespace {

/// DequantizeLinear has a scale for each channel from opset 13, and axes count from the end
/// from 11.
constexpr int kStaticOpset = 13;
constexpr int kDynamicOpset = 11;

/// A row of zeros gets its scale from this.
constexpr double kLeastRowPeak = 1e-30;

Attributes cast_to_float() {
  return Attributes().set_integer("to", static_cast<int64_t>(ElementType::float32));
}

/// One layer, as it is being written.
class Emitter {
 public:
  Emitter(GraphBuilder& builder, const WeightedLayer& layer, const QuantizedWeights& weights)
      : builder_(builder),
        layer_(layer),
        weights_(weights),
        name_(layer.weights()->name),
        output_(layer.node->output()->name),
        rows_(static_cast<int64_t>(layer.rows)),
        depth_(static_cast<int64_t>(layer.depth)) {}

  Value* static_int8(Value* input, const Grid& input_grid) {
    const Tensor stored = layer_.is_transposed ? transposed() : weights_.integers;
    Value* weights = builder_.emit(
        name_, "DequantizeLinear",
        {builder_.constant(name_ + "_q", stored.reshaped(layer_.weights()->info.constant.shape())),
         scales({rows_}),
         builder_.constant("zeros", zeros(allocator(), ElementType::int8, Shape{rows_}))},
        Attributes().set_integer("axis", layer_.is_transposed ? 1 : 0));
    if (is(layer_.node, "MatMul")) return add_bias(emit_main("MatMul", {input, weights}));
    return emit_main(layer_.node->op->name, {input, weights, int32_bias(input_grid)},
                     layer_.node->attributes);
  }

  Value* dynamic_int8(Value* integers, Value* row_scales) {
    Value* sums =
        emit_main("MatMulInteger", {integers, builder_.constant(name_ + "_q", transposed())});
    Value* floats = builder_.emit(output_ + "_float", "Cast", {sums}, cast_to_float());
    Value* by_rows = builder_.emit(output_ + "_rows", "Mul", {floats, row_scales});
    return add_bias(builder_.emit(output_ + "_scaled", "Mul", {by_rows, scales({rows_})}));
  }

  Value* int8_table(Value* indices) {
    Value* entries =
        emit_main("Gather", {builder_.constant(name_ + "_q", weights_.integers), indices});
    Value* floats = builder_.emit(output_ + "_float", "Cast", {entries}, cast_to_float());
    Value* factors = builder_.emit(output_ + "_scales", "Gather", {scales({rows_, 1}), indices});
    return builder_.emit(output_ + "_scaled", "Mul", {floats, factors});
  }

  Value* product_of_4_bits(Value* input) {
    constexpr int64_t kInt8Activations = 4;
    return add_bias(emit_main(
        "com.microsoft.MatMulNBits",
        {input, builder_.constant(name_ + "_q", weights_.integers), scales({rows_, blocks()})},
        block_attributes()
            .set_integer("K", depth_)
            .set_integer("N", rows_)
            .set_integer("accuracy_level", kInt8Activations)));
  }

  Value* table_of_4_bits(Value* indices) {
    Value* table =
        builder_.constant(name_ + "_q", weights_.integers.reshaped(Shape{rows_, depth_ / 2}));
    return emit_main(
        "com.microsoft.GatherBlockQuantized", {table, indices, scales({rows_, blocks()})},
        block_attributes().set_integer("gather_axis", 0).set_integer("quantize_axis", 1));
  }

 private:
  [[nodiscard]] Allocator& allocator() const { return builder_.graph().allocator(); }
  [[nodiscard]] int64_t blocks() const { return weights_.integers.shape()[1]; }

  [[nodiscard]] Attributes block_attributes() const {
    return Attributes().set_integer("bits", 4).set_integer("block_size",
                                                           2 * weights_.integers.shape()[2]);
  }

  /// The node that takes the layer's name.
  Value* emit_main(std::string_view op, const std::vector<Value*>& inputs,
                   const Attributes& attributes = {}) {
    Value* result = builder_.emit(output_ + "_product", op, inputs, attributes);
    result->producer->name = layer_.node->name;
    return result;
  }

  Value* scales(const Shape& shape) {
    return builder_.floats(name_ + "_scale", shape, weights_.scales);
  }

  [[nodiscard]] Tensor transposed() const {
    Tensor tensor(allocator(), ElementType::int8, Shape{depth_, rows_});
    transpose(weights_.integers.view(), {1, 0}, tensor.bytes().data());
    return tensor;
  }

  [[nodiscard]] bool has_bias() const {
    return std::ranges::any_of(weights_.bias, [](float bias) { return bias != 0; });
  }

  Value* add_bias(Value* product) {
    if (!layer_.bias()) return product;
    return builder_.emit(output_ + "_biased", "Add",
                         {product, builder_.floats(name_ + "_bias", Shape{rows_}, weights_.bias)});
  }

  Value* int32_bias(const Grid& input_grid) {
    if (!has_bias()) return nullptr;
    const Tensor integers(allocator(), ElementType::int32, Shape{rows_});
    std::vector<float> steps;
    for (size_t row = 0; row < layer_.rows; ++row) {
      const double step = steps.emplace_back(input_grid.scale * weights_.scales[row]);
      const double rounded = std::floor(weights_.bias[row] / step + 0.5);
      write_elements(&rounded, 1, integers.view(), row);
    }
    return builder_.emit(name_ + "_bias", "DequantizeLinear",
                         {builder_.constant(name_ + "_bias_q", integers),
                          builder_.floats(name_ + "_bias_scale", Shape{rows_}, steps)},
                         Attributes().set_integer("axis", 0));
  }

  GraphBuilder& builder_;
  const WeightedLayer& layer_;
  const QuantizedWeights& weights_;
  const std::string& name_;
  const std::string& output_;
  int64_t rows_;
  int64_t depth_;
};

}  // namespace

Value* LayerWriter::round_to_grid(GraphBuilder& builder, Value* value, const Grid& grid) {
  builder.require_opset(kStaticOpset);
  Value* scale = builder.scalar(value->name + "_scale", grid.scale);
  Value* zero_point = builder.scalar("zero_point", grid.zero_point, grid.type);
  Value* integers = builder.emit(value->name + "_q", "QuantizeLinear", {value, scale, zero_point});
  return builder.emit(value->name + "_dq", "DequantizeLinear", {integers, scale, zero_point});
}

Value* LayerWriter::write_float(GraphBuilder& builder, const Node& node) {
  const std::string& name = node.output()->name;
  Value* separate_bias = is(&node, "MatMul") ? node.input(2) : nullptr;
  std::vector<Value*> inputs = node.inputs;
  if (separate_bias) inputs.pop_back();
  Value* result = builder.emit(name + "_product", node.op->name, inputs, node.attributes);
  result->producer->name = node.name;
  return separate_bias ? builder.emit(name + "_biased", "Add", {result, separate_bias}) : result;
}

Value* LayerWriter::write(GraphBuilder& builder, const WeightedLayer& layer,
                          const LayerDecision& decisions, const QuantizedWeights& weights,
                          Value* input) {
  Emitter emitter(builder, layer, weights);
  if (decisions.form == Form::int8_weights) return emitter.int8_table(input);
  if (decisions.form == Form::weights_4bit) {
    return layer.kind == WeightedLayer::Kind::table ? emitter.table_of_4_bits(input)
                                                    : emitter.product_of_4_bits(input);
  }
  if (decisions.form == Form::static_int8) {
    builder.require_opset(kStaticOpset);
    if (decisions.converts_input) input = convert(builder, layer, decisions, input).integers;
    return emitter.static_int8(input, decisions.input_grid);
  }
  builder.require_opset(kDynamicOpset);
  const auto [integers, row_scales] = convert(builder, layer, decisions, input);
  return emitter.dynamic_int8(integers, row_scales);
}

LayerWriter::Converted LayerWriter::convert(GraphBuilder& builder, const WeightedLayer& layer,
                                            const LayerDecision& decisions, Value* input) {
  Converted& result = converted_[{input->id, decisions.form, decisions.input_gains}];
  if (result.integers) return result;
  const std::string name = input->name;
  if (!decisions.input_gains.empty()) {
    Shape shape(layer.weights()->info.shape->size() - 1, 1);
    shape[0] = std::ssize(decisions.input_gains);
    Value* gains = builder.floats(name + "_gains", shape, decisions.input_gains);
    input = builder.emit(name + "_equalized", "Mul", {input, gains});
  }
  if (decisions.form == Form::static_int8)
    return result = {round_to_grid(builder, input, decisions.input_grid)};

  // As an attribute and as an input, like a node that was read. The opset decides between them.
  const Shape last_axis{-1};
  Value* axes = builder.constant(
      "last_axis",
      Tensor::of<int64_t>(builder.graph().allocator(), ElementType::int64, Shape{1}, last_axis));
  Value* peak =
      builder.emit(name + "_peak", "ReduceMax", {builder.emit(name + "_abs", "Abs", {input}), axes},
                   Attributes().set_integers("axes", last_axis).set_integer("keepdims", 1));
  Value* reach =
      builder.emit(name + "_reach", "Max", {peak, builder.scalar("least_peak", kLeastRowPeak)});
  result.row_scales = builder.emit(name + "_scale", "Div", {reach, builder.scalar("steps", 127)});
  Value* steps = builder.emit(name + "_steps", "Div", {input, result.row_scales});
  result.integers = builder.emit(
      name + "_q", "QuantizeLinear",
      {steps, builder.scalar("one", 1), builder.scalar("zero_point", 0, ElementType::int8)});
  return result;
}

}  // namespace twinfer::engine::quant
