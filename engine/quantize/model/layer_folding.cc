#include "engine/quantize/model/layer_folding.h"

#include <cmath>
#include <utility>

#include "engine/ops/nn/normalization.h"
#include "engine/passes/rewriter.h"
#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {
namespace {

/// `x * scale + shift`, for each channel.
struct ChannelAffine {
  explicit ChannelAffine(size_t channels) : scale(channels, 1), shift(channels) {}
  std::vector<double> scale;
  std::vector<double> shift;
};

/// True of a constant that varies along nothing but a layer's channels, and adds no axis.
bool is_along_channels(const Value* constant, const WeightedLayer& layer) {
  if (!is_float_constant(constant)) return false;
  const Shape& shape = constant->info.constant.shape();
  const std::optional<Dims>& output = layer.node->output()->info.shape;
  const bool is_conv = layer.kind == WeightedLayer::Kind::convolution;
  const size_t kernel_rank = layer.weights()->info.shape->size();
  const size_t least_rank = is(layer.node, "MatMul") ? 1 : kernel_rank;
  if (shape.size() > (output ? output->size() : least_rank)) return false;
  const size_t size = constant->info.constant.size();
  const size_t from_end = is_conv ? kernel_rank - 1 : 1;
  return size == 1 || (size == layer.rows && shape.size() >= from_end &&
                       std::cmp_equal(shape[shape.size() - from_end], size));
}

std::optional<ChannelAffine> batch_norm_affine(const Node& node, const WeightedLayer& layer) {
  const auto is_parameter = [&](const Value* value) {
    return is_float_constant(value) && floats_of(value).size() == layer.rows;
  };
  if (is(layer.node, "MatMul") || is_training(node) ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_parameter))
    return std::nullopt;
  ChannelAffine affine(layer.rows);
  for (size_t row = 0; row < layer.rows; ++row) {
    const auto parameter = [&](size_t input) { return double{floats_of(node.inputs[input])[row]}; };
    affine.scale[row] = parameter(1) / std::sqrt(parameter(4) + epsilon_of(node.attributes));
    affine.shift[row] = parameter(2) - parameter(3) * affine.scale[row];
  }
  return affine;
}

/// What a node does to a layer's output, which is its input at `side`.
std::optional<ChannelAffine> affine_of(const Node& node, size_t side, const WeightedLayer& layer) {
  if (side == 0 && is(&node, "BatchNormalization")) return batch_norm_affine(node, layer);
  const bool scales = is(&node, "Mul") || (side == 0 && is(&node, "Div"));
  const bool shifts = is(&node, "Add") || (side == 0 && is(&node, "Sub"));
  if ((!scales && !shifts) || !is_along_channels(node.inputs[1 - side], layer)) return std::nullopt;
  const std::span<const float> numbers = floats_of(node.inputs[1 - side]);
  ChannelAffine affine(layer.rows);
  for (size_t row = 0; row < layer.rows; ++row) {
    const double number = numbers[row % numbers.size()];
    if (scales) affine.scale[row] = is(&node, "Div") ? 1 / number : number;
    if (shifts) affine.shift[row] = is(&node, "Sub") ? -number : number;
  }
  return affine;
}

Value* named_constant(Graph& graph, const Tensor& tensor, const std::string& name) {
  Value* value = graph.add_constant(tensor);
  value->name = name;
  return value;
}

/// The layer's inputs with the function moved in. Empty if a number would not be finite.
std::vector<Value*> absorb(const WeightedLayer& layer, const ChannelAffine& affine, Graph& graph) {
  std::vector<Value*> inputs = layer.node->inputs;
  bool is_finite = true;
  const auto narrowed = [&](double number) {
    is_finite &= std::isfinite(static_cast<float>(number));
    return static_cast<float>(number);
  };
  if (std::ranges::any_of(affine.scale, [](double scale) { return scale != 1; })) {
    const Tensor& source = layer.weights()->info.constant;
    const Tensor scaled(graph.allocator(), ElementType::float32, source.shape());
    const float* from = source.as<float>();
    float* to = scaled.as<float>();
    const size_t run = layer.is_transposed ? 1 : layer.depth;
    for (const float* end = from + source.size(); from != end;) {
      for (const double scale : affine.scale) {
        for (size_t i = 0; i < run; ++i) *to++ = narrowed(*from++ * scale);
      }
    }
    inputs[1] = named_constant(graph, scaled, layer.weights()->name);
  }
  if (layer.bias() || std::ranges::any_of(affine.shift, [](double shift) { return shift != 0; })) {
    std::vector<float> bias = layer.bias_values();
    for (size_t row = 0; row < layer.rows; ++row)
      bias[row] = narrowed(bias[row] * affine.scale[row] + affine.shift[row]);
    inputs.resize(3);
    inputs[2] = named_constant(
        graph,
        Tensor::of<float>(graph.allocator(), ElementType::float32, Shape{std::ssize(bias)}, bias),
        layer.weights()->name + "_bias");
  }
  return is_finite ? inputs : std::vector<Value*>();
}

/// Moves alpha and beta into the constants, and makes the bias a list.
void normalize_gemm(Rewriter& rewriter, const Node& node) {
  if (!is(&node, "Gemm") || node.attributes.flag("transA") || WeightedLayer::of(node)) return;
  Node bare = node;
  bare.attributes = Attributes().set_integer("transB", node.attributes.integer("transB", 0));
  bare.inputs.resize(2);
  const std::optional<WeightedLayer> layer = WeightedLayer::of(bare);
  if (!layer || (node.input(2) && !is_along_channels(node.input(2), *layer))) return;
  ChannelAffine affine(layer->rows);
  std::ranges::fill(affine.scale, node.attributes.real("alpha", 1));
  for (size_t row = 0; node.input(2) && row < layer->rows; ++row) {
    const std::span<const float> bias = floats_of(node.input(2));
    affine.shift[row] = double{node.attributes.real("beta", 1)} * bias[row % bias.size()];
  }
  const std::vector<Value*> inputs = absorb(*layer, affine, rewriter.graph());
  if (!inputs.empty()) rewriter.redefine("Gemm", inputs, bare.attributes);
}

}  // namespace

void fold_into_layers(Graph& graph, FoldListener listener) {
  Rewriter::apply(graph, [&](Rewriter& rewriter, Node& node) {
    normalize_gemm(rewriter, node);
    for (size_t side = 0; side < 2 && node.input(side); ++side) {
      const Value& input = *node.inputs[side];
      const auto layer = input.producer ? WeightedLayer::of(*input.producer) : std::nullopt;
      if (!layer || layer->kind == WeightedLayer::Kind::table || input.uses != 1) continue;
      const std::optional<ChannelAffine> affine = affine_of(node, side, *layer);
      if (!affine) continue;
      const std::vector<Value*> inputs = absorb(*layer, *affine, graph);
      if (inputs.empty()) continue;
      listener(node.name, layer->node->name);
      node.name = layer->node->name;
      return rewriter.redefine(layer->node->op->name, inputs, layer->node->attributes);
    }
  });
}

}  // namespace twinfer::engine::quant
