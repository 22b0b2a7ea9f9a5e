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

/// Runtimes have their fast kernels for unsigned activations.
constexpr double kDynamicZeroPoint = 128;

/// A list that broadcasts along the channels of a layer's input or output.
Value* along_channels(GraphBuilder& builder, const WeightedLayer& layer, const std::string& name,
                      std::span<const float> numbers) {
  Shape shape(layer.weights()->info.shape->size() - 1, 1);
  shape[0] = std::ssize(numbers);
  return builder.floats(name, shape, numbers);
}

/// One layer, as it is being written.
class Emitter {
 public:
  Emitter(GraphBuilder& builder, const WeightedLayer& layer, const LayerDecision& decision,
          const QuantizedWeights& weights)
      : builder_(builder),
        layer_(layer),
        weights_(weights),
        name_(layer.weights()->name),
        output_(layer.node->output()->name),
        rows_(static_cast<int64_t>(layer.rows)),
        depth_(static_cast<int64_t>(layer.depth)),
        bias_(layer.bias_values()) {
    for (size_t row = 0; row < layer.rows; ++row) {
      const float gain = decision.output_gains.empty() ? 1 : decision.output_gains[row];
      bias_[row] = bias_[row] * gain - weights.drifts[row];
    }
  }

  Value* static_int8(Value* input, const Grid& input_grid) {
    Value* weights = builder_.emit(
        name_, "DequantizeLinear",
        {builder_.constant(name_ + "_q", as_in_source()), scales({rows_}),
         builder_.constant("zeros", zeros(allocator(), ElementType::int8, Shape{rows_}))},
        Attributes().set_integer("axis", layer_.is_transposed ? 1 : 0));
    if (is(layer_.node, "MatMul")) return add_bias(emit_main("MatMul", {input, weights}));
    return emit_main(layer_.node->op->name, {input, weights, int32_bias(input_grid)},
                     layer_.node->attributes);
  }

  Value* dynamic_int8(Value* integers, Value* row_scales) {
    Value* sums = emit_main(
        "MatMulInteger",
        {integers, builder_.constant(name_ + "_q", transposed()), integers->producer->inputs[2]});
    Value* floats = builder_.cast(sums, ElementType::float32);
    Value* by_rows = builder_.emit(output_ + "_rows", "Mul", {floats, row_scales});
    return add_bias(builder_.emit(output_ + "_scaled", "Mul", {by_rows, scales({rows_})}));
  }

  Value* int8_table(Value* indices) {
    Value* entries =
        emit_main("Gather", {builder_.constant(name_ + "_q", weights_.integers), indices});
    Value* floats = builder_.cast(entries, ElementType::float32);
    Value* factors = builder_.emit(output_ + "_scales", "Gather", {scales({rows_, 1}), indices});
    return builder_.emit(output_ + "_scaled", "Mul", {floats, factors});
  }

  /// Runtimes fold a Cast and a Mul as they load, and then run their float kernels. onnxruntime
  /// would compute a DequantizeLinear in every run.
  Value* widened_weights() {
    Value* integers = builder_.constant(name_ + "_q", as_in_source());
    return builder_.emit(
        name_, "Mul",
        {builder_.cast(integers, ElementType::float32), scales(layer_.scales_shape())});
  }

  Value* with_widened_weights(Value* input) {
    if (is(layer_.node, "MatMul")) return add_bias(emit_main("MatMul", {input, widened_weights()}));
    return emit_main(layer_.node->op->name, {input, widened_weights(), float_bias()},
                     layer_.node->attributes);
  }

  /// With its optimizations off, onnxruntime gives zeros if the fields are constant and the scales
  /// are not. So either both are, or both are folded: the scales from float16, and the fields from
  /// the shape in which a tied table reads them.
  Value* product_of_blocks(Value* input, int bits) {
    constexpr int64_t kInt8Activations = 4;
    const bool is_folded = bits == 8;
    Value* fields =
        is_folded ? builder_.emit(
                        name_ + "_blocks", "Reshape",
                        {rows_of_fields(), builder_.integers("blocks", weights_.integers.shape())})
                  : builder_.constant(name_ + "_q", weights_.integers);
    const Tensor& zero_points = weights_.zero_points;
    return add_bias(
        emit_main("com.microsoft.MatMulNBits",
                  {input, fields, is_folded ? narrow_block_scales() : scales({rows_, blocks()}),
                   zero_points ? builder_.constant(name_ + "_zero_point", zero_points) : nullptr},
                  block_attributes(bits)
                      .set_integer("K", depth_)
                      .set_integer("N", rows_)
                      .set_integer("accuracy_level", kInt8Activations)));
  }

  Value* table_of_blocks(Value* indices, int bits) {
    return emit_main(
        "com.microsoft.GatherBlockQuantized", {rows_of_fields(), indices, narrow_block_scales()},
        block_attributes(bits).set_integer("gather_axis", 0).set_integer("quantize_axis", 1));
  }

 private:
  [[nodiscard]] Allocator& allocator() const { return builder_.graph().allocator(); }
  [[nodiscard]] int64_t blocks() const { return weights_.integers.shape()[1]; }

  [[nodiscard]] Attributes block_attributes(int bits) const {
    return Attributes()
        .set_integer("bits", bits)
        .set_integer("block_size", weights_.integers.shape()[2] * 8 / bits);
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

  Value* narrow_block_scales() {
    Value* floats = scales({rows_, blocks()});
    return weights_.has_float16_scales ? builder_.float16s(floats->name, floats->info.constant)
                                       : floats;
  }

  Value* rows_of_fields() {
    const Tensor& fields = weights_.integers;
    return builder_.constant(name_ + "_q",
                             fields.reshaped(Shape{rows_, blocks() * fields.shape()[2]}));
  }

  /// The int8 weights, with the shape of the float ones.
  [[nodiscard]] Tensor as_in_source() const {
    const Shape& shape = layer_.weights()->info.constant.shape();
    const Permutation order = layer_.row_order();
    Tensor tensor(allocator(), ElementType::int8, shape);
    transpose(weights_.integers.reshaped(permuted(shape, order)).view(), inverse(order),
              tensor.bytes().data());
    return tensor;
  }

  [[nodiscard]] Tensor transposed() const {
    Tensor tensor(allocator(), ElementType::int8, Shape{depth_, rows_});
    transpose(weights_.integers.view(), {1, 0}, tensor.bytes().data());
    return tensor;
  }

  [[nodiscard]] bool has_bias() const {
    return std::ranges::any_of(bias_, [](float bias) { return bias != 0; });
  }

  Value* float_bias() {
    return has_bias() ? builder_.floats(name_ + "_bias", Shape{rows_}, bias_) : nullptr;
  }

  Value* add_bias(Value* product) {
    if (!layer_.bias()) return product;
    return builder_.emit(output_ + "_biased", "Add",
                         {product, builder_.floats(name_ + "_bias", Shape{rows_}, bias_)});
  }

  Value* int32_bias(const Grid& input_grid) {
    if (!has_bias()) return nullptr;
    const Tensor integers(allocator(), ElementType::int32, Shape{rows_});
    std::vector<float> steps;
    for (size_t row = 0; row < layer_.rows; ++row) {
      const double step = steps.emplace_back(input_grid.scale * weights_.scales[row]);
      const double rounded = std::floor(bias_[row] / step + 0.5);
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
  std::vector<float> bias_;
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
  Emitter emitter(builder, layer, decisions, weights);
  const bool is_table = layer.kind == WeightedLayer::Kind::table;
  if (layer.kind == WeightedLayer::Kind::stored) return emitter.widened_weights();
  if (decisions.form == Form::int8_weights)
    return is_table ? emitter.int8_table(input) : emitter.with_widened_weights(input);
  if (!multiplies_bytes(decisions.form)) {
    const int bits = decisions.form == Form::weights_4bit ? 4 : 8;
    return is_table ? emitter.table_of_blocks(input, bits) : emitter.product_of_blocks(input, bits);
  }
  if (decisions.form == Form::static_int8) {
    builder.require_opset(kStaticOpset);
    if (decisions.converts_input) input = convert(builder, layer, decisions, input).integers;
    Value* result = emitter.static_int8(input, decisions.input_grid);
    if (decisions.output_grid) result = round_to_grid(builder, result, *decisions.output_grid);
    if (decisions.output_shrinks.empty()) return result;
    Value* shrinks =
        along_channels(builder, layer, result->name + "_shrinks", decisions.output_shrinks);
    return builder.emit(result->name + "_restored", "Mul", {result, shrinks});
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
    Value* gains = along_channels(builder, layer, name + "_gains", decisions.input_gains);
    input = builder.emit(name + "_equalized", "Mul", {input, gains});
  }
  if (decisions.form == Form::static_int8)
    return result = {round_to_grid(builder, input, decisions.input_grid)};

  // As an attribute and as an input, like a node that was read. The opset decides between them.
  const Shape last_axis{-1};
  Value* axes = builder.integers("last_axis", last_axis);
  Value* peak =
      builder.emit(name + "_peak", "ReduceMax", {builder.emit(name + "_abs", "Abs", {input}), axes},
                   Attributes().set_integers("axes", last_axis).set_integer("keepdims", 1));
  Value* reach =
      builder.emit(name + "_reach", "Max", {peak, builder.scalar("least_peak", kLeastRowPeak)});
  result.row_scales = builder.emit(name + "_scale", "Div", {reach, builder.scalar("steps", 127)});
  Value* steps = builder.emit(name + "_steps", "Div", {input, result.row_scales});
  result.integers =
      builder.emit(name + "_q", "QuantizeLinear",
                   {steps, builder.scalar("one", 1),
                    builder.scalar("zero_point", kDynamicZeroPoint, ElementType::uint8)});
  return result;
}

}  // namespace twinfer::engine::quant
