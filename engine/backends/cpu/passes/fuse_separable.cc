#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// An image with fewer elements stays in cache anyway.
constexpr int64_t kFewestElements = 128 << 10;

bool may_be_large(const Value* image) {
  const Dim count = product(std::span(*image->info.shape).subspan(1));
  return !count.is_constant() || count.value() >= kFewestElements;
}

bool is_image_conv(const Node* node) {
  return is(node, affine::kConv) && rank_of(node->inputs[affine::kWeights]) == 4 &&
         node->output()->info.shape;
}

bool is_pointwise(const Node* node) {
  if (!is_image_conv(node)) return false;
  const auto all_are = [&](const char* name, int64_t wanted) {
    return std::ranges::all_of(node->attributes.integers(name),
                               [&](int64_t number) { return number == wanted; });
  };
  const Shape weights = settled_shape(node->inputs[affine::kWeights]->info);
  return weights[2] == 1 && weights[3] == 1 && node->attributes.integer("group", 1) == 1 &&
         all_are("strides", 1) && all_are("pads", 0);
}

bool is_depthwise(const Node* node) {
  if (!is_image_conv(node) || node->input(affine::kResidual)) return false;
  const Shape weights = settled_shape(node->inputs[affine::kWeights]->info);
  return weights[1] == 1 && weights[0] == node->attributes.integer("group", 1);
}

/// Makes the current node `depthwise`, or what it has become, with a pointwise convolution.
void join(Rewriter& rewriter, Node& node, const Node& depthwise, const Node& pointwise,
          const separable::Pointwise& side) {
  std::vector<Value*> inputs = depthwise.inputs;
  inputs.resize(separable::kInputCount);
  for (size_t i = 0; i < separable::kPointwiseInputs; ++i) {
    inputs[side.first_input + i] = pointwise.input(affine::kWeights + i);
  }
  const size_t taken = &pointwise == &node ? affine::kResidual : affine::kInput;
  inputs[taken] = pointwise.input(taken);
  Attributes attributes = depthwise.attributes;
  set_fused_activation(attributes, fused_activation(pointwise.attributes), side.activation);
  if (const Attribute* map = pointwise.attributes.find(kMapProgram)) {
    (attributes.add(side.map, map->kind) = *map).name = side.map;
  }
  node.name = depthwise.name;
  rewriter.redefine(separable::kName, inputs, attributes);
}

void take_expansion(Rewriter& rewriter, Node& node, const Node* before) {
  if (is_pointwise(before) && !before->input(affine::kResidual)) {
    join(rewriter, node, node, *before, separable::kExpansion);
  }
}

void take_projection(Rewriter& rewriter, Node& node, const Node* before) {
  const bool is_open = is(before, separable::kName)
                           ? !before->input(separable::kProjection.first_input)
                           : is_depthwise(before);
  if (!is_open || !is_pointwise(&node)) return;
  Dims shape = *before->output()->info.shape;
  shape.back() = node.inputs[affine::kWeights]->info.shape->front();
  const Value* residual = node.input(affine::kResidual);
  if (!residual || always_equal(*residual->info.shape, shape)) {
    join(rewriter, node, *before, node, separable::kProjection);
  }
}

}  // namespace

void fuse_separable(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, Node& node) {
    const Value* input = is_image_conv(&node) ? node.inputs[affine::kInput] : nullptr;
    if (!input || input->uses > 1 || !may_be_large(input)) return;
    (is_depthwise(&node) ? take_expansion : take_projection)(rewriter, node, input->producer);
  });
}

}  // namespace twinfer::engine
