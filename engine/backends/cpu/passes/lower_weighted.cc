#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"
#include "engine/ops/nn/normalization.h"
#include "engine/ops/tensor/transpose.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

bool is_weight(const Value* value) {
  return value->is_constant() && is_float_tensor(value) && !product(*value->info.shape).is(0);
}

/// A ConvTranspose's weights with its output channels first, as a Conv has them.
Value* with_filters_first(Rewriter& rewriter, Value* weights, int64_t groups) {
  Shape shape = settled_shape(weights->info);
  const int64_t group_channels = shape[0] / groups;
  Value* grouped = rewriter.emit(
      "Reshape", {weights, rewriter.integers(Shape{groups, group_channels, shape[1], -1})});
  Value* swapped = rewriter.emit("Transpose", {grouped}, with_permutation({0, 2, 1, 3}));
  shape[0] = groups * shape[1];
  shape[1] = group_channels;
  return rewriter.emit("Reshape", {swapped, rewriter.integers(shape)});
}

/// A depthwise convolution may have several filters for each channel. Those would fill only a part
/// of a product's tile, so each gets its own copy of the channel.
Value* with_channel_for_each_filter(Rewriter& rewriter, Value* image, const Shape& weights,
                                    Attributes& attributes) {
  constexpr int64_t kMostCopies = 8;
  const int64_t groups = attributes.integer("group", 1);
  const int64_t copies = weights[0] / groups;
  if (groups == 1 || weights[1] != 1 || copies == 1 || copies > kMostCopies ||
      !(*image->info.shape).back().is(groups))
    return image;
  attributes.set_integer("group", weights[0]);
  const auto integer = [&](int64_t number) {
    return rewriter.scalar(static_cast<double>(number), ElementType::int64);
  };
  Value* filters = rewriter.emit("Range", {integer(0), integer(weights[0]), integer(1)});
  return rewriter.emit("Gather", {image, rewriter.emit("Div", {filters, integer(copies)})},
                       Attributes().set_integer("axis", -1));
}

void lower_conv(Rewriter& rewriter, const Node& node, bool is_transposed) {
  Value* weights = node.inputs[1];
  Value* bias = node.input(2);
  if (!is_float_tensor(weights) || rank_of(weights) > 5) return;
  const Dim count = product(*weights->info.shape);
  if (!count.is_constant() || count.is(0)) return;
  // The tuned layers list every tap for each row, which for so many would take vast memory.
  constexpr int64_t kMostComputedTaps = 4096;
  if (!weights->is_constant() &&
      product(std::span(*weights->info.shape).subspan(2)).value() > kMostComputedTaps)
    return;
  if (is_transposed)
    weights = with_filters_first(rewriter, weights, node.attributes.integer("group", 1));
  const Permutation order = to_channels_last(rank_of(weights));
  Value* image = rewriter.emit("Transpose", {node.inputs[0]}, with_permutation(order));
  Attributes attributes = node.attributes;
  if (!is_transposed && image->info.shape)
    image = with_channel_for_each_filter(rewriter, image, settled_shape(weights->info), attributes);

  const bool is_constant = weights->is_constant();
  const std::string_view op =
      is_constant ? (is_transposed ? affine::kConvTranspose : affine::kConv)
                  : (is_transposed ? affine::kComputedConvTranspose : affine::kComputedConv);
  const bool takes_bias = is_constant && bias && is_weight(bias);
  if (bias && !takes_bias && !(bias->info.shape && product(*bias->info.shape).is_constant()))
    return;
  Value* result = takes_bias ? rewriter.emit(op, {image, weights, bias}, attributes)
                             : rewriter.sum(rewriter.emit(op, {image, weights}, attributes), bias);
  redefine_as_channels_first(rewriter, node, result);
}

void lower_matmul(Rewriter& rewriter, const Node& node) {
  if (!is_weight(node.inputs[1]) || rank_of(node.inputs[1]) != 2) return;
  rewriter.redefine(affine::kMatMul, node.inputs);
}

void lower_gemm(Rewriter& rewriter, const Node& node) {
  if (!is_float_tensor(node.inputs[0]) || !is_float_tensor(node.inputs[1])) return;
  const auto matrix = [&](size_t input, const char* transposed) {
    Value* value = node.inputs[input];
    return node.attributes.flag(transposed) ? rewriter.emit("Transpose", {value}) : value;
  };
  const auto scaled = [&](Value* value, const char* name) {
    const float factor = node.attributes.real(name, 1);
    return factor == 1 ? value : rewriter.emit("Mul", {value, rewriter.scalar(factor)});
  };
  Value* a = matrix(0, "transA");
  Value* result =
      is_weight(node.inputs[1])
          ? rewriter.emit(affine::kMatMul, {a, node.inputs[1]},
                          Attributes().set_integer("transB", node.attributes.integer("transB", 0)))
          : rewriter.emit("MatMul", {a, matrix(1, "transB")});
  result = scaled(result, "alpha");
  if (node.input(2) && node.attributes.real("beta", 1) != 0) {
    Value* sum = rewriter.emit("Add", {result, scaled(node.inputs[2], "beta")});
    // Unlike Add, Gemm must refuse a bias that is larger than the product. Reshape sees to that.
    const bool fits = sum->info.shape && always_equal(*sum->info.shape, *result->info.shape);
    result = fits ? sum : rewriter.emit("Reshape", {sum, rewriter.emit("Shape", {result})});
  }
  rewriter.replace(node.output(), result);
}

void lower_batch_norm(Rewriter& rewriter, const Node& node) {
  Value* x = node.inputs[0];
  if (!is_float_tensor(x) || !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_weight) ||
      rank_of(x) < 2 || !(*x->info.shape)[1].is_constant() || rank_of(node.inputs[1]) != 1 ||
      is_training(node)) {
    return;
  }
  Value* epsilon = rewriter.scalar(epsilon_of(node.attributes));
  Value* deviation = rewriter.emit("Sqrt", {rewriter.emit("Add", {node.inputs[4], epsilon})});
  Value* scale = rewriter.emit("Div", {node.inputs[1], deviation});
  Value* shift =
      rewriter.emit("Sub", {node.inputs[2], rewriter.emit("Mul", {node.inputs[3], scale})});

  Shape along_channels(rank_of(x) - 1, 1);
  along_channels[0] = -1;
  Value* shape = rewriter.integers(along_channels);
  Value* scaled = rewriter.emit("Mul", {x, rewriter.emit("Reshape", {scale, shape})});
  rewriter.redefine("Add", {scaled, rewriter.emit("Reshape", {shift, shape})});
}

}  // namespace

void lower_weighted(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (is(&node, "Conv")) return lower_conv(rewriter, node, false);
    if (is(&node, "ConvTranspose")) return lower_conv(rewriter, node, true);
    if (is(&node, "MatMul")) return lower_matmul(rewriter, node);
    if (is(&node, "Gemm")) return lower_gemm(rewriter, node);
    if (is(&node, "BatchNormalization")) return lower_batch_norm(rewriter, node);
    if (is(&node, "Sum") && node.inputs.size() == 2) rewriter.redefine("Add", node.inputs);
  });
}

}  // namespace twinfer::engine
