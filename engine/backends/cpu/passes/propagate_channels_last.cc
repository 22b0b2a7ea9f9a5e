// Each lowered convolution ends in a Transpose back to channels-first. This pass sinks those past
// the nodes that can do without, until they cancel against the next convolution's Transpose.
#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/ops/rules.h"
#include "engine/ops/tensor/transpose.h"
#include "engine/ops/vision/resize.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

/// The "twin" of a channels-first value is the channels-last tensor that it was transposed from.
/// Null if it has none.
Value* twin_of(const Value* value) {
  const Node* node = value->producer;
  if (!is(node, "Transpose") || !node->inputs[0]->info.shape) return nullptr;
  const size_t rank = rank_of(value);
  // For rank 3 the two permutations are equal, so only a flag tells a Transpose to channels-first
  // from one to channels-last.
  const bool is_twin = (rank > 3 || (rank == 3 && node->attributes.has(kFromChannelsLast))) &&
                       permutation_of(node->attributes, rank) == inverse(to_channels_last(rank));
  return is_twin ? node->inputs[0] : nullptr;
}

/// `value`, broadcast to `rank` axes, with channels last.
Value* as_channels_last(Rewriter& rewriter, Value* value, size_t rank) {
  if (!value || product(*value->info.shape).is(1)) return value;
  if (rank_of(value) < rank) {
    Value* axes = rewriter.integers(identity_permutation(rank - rank_of(value)));
    value = rewriter.emit("Unsqueeze", {value, axes});
  }
  if (Value* twin = twin_of(value)) return twin;
  if (const Node* dequantize = value->producer; as_dequantize(dequantize)) {
    Value* bytes = rewriter.transpose(dequantize->inputs[0], to_channels_last(rank));
    return rewriter.emit("DequantizeLinear", {bytes, dequantize->inputs[1], dequantize->input(2)});
  }
  return rewriter.emit("Transpose", {value}, with_permutation(to_channels_last(rank)));
}

/// Makes the current node the channels-first form of `op` on channels-last inputs.
void sink(Rewriter& rewriter, const Node& node, std::string_view op, std::span<Value* const> inputs,
          const Attributes& attributes) {
  redefine_as_channels_first(rewriter, node, rewriter.emit(op, inputs, attributes));
}

void sink_past(Rewriter& rewriter, const Node& node, const Attributes& attributes) {
  const size_t rank = rank_of(node.output());
  bool has_twin = false;
  for (const Value* input : node.inputs) {
    if (input && !input->info.shape) return;
    has_twin |= input && rank_of(input) == rank && twin_of(input);
  }
  if (!has_twin) return;
  std::vector<Value*> inputs = node.inputs;
  for (Value*& input : inputs) input = as_channels_last(rewriter, input, rank);
  sink(rewriter, node, node.op->name, inputs, attributes);
}

void sink_past_concat(Rewriter& rewriter, const Node& node) {
  const size_t rank = rank_of(node.output());
  if (rank < 3) return;
  const size_t axis = resolve_axis(node.attributes.integer("axis"), rank);
  sink_past(rewriter, node,
            Attributes().set_integer("axis", inverse(to_channels_last(rank))[axis]));
}

/// The scales and sizes stay as they are. The attribute `axes` points them at the axes' new
/// positions.
void sink_past_resize(Rewriter& rewriter, const Node& node) {
  std::vector<Value*> inputs = node.inputs;
  inputs[0] = twin_of(inputs[0]);
  if (!inputs[0]) return;
  const size_t rank = rank_of(inputs[0]);
  Attributes attributes = node.attributes;
  attributes.set_integers(
      "axes", permuted(inverse(to_channels_last(rank)), resized_axes(node.attributes, rank)));
  sink(rewriter, node, node.op->name, inputs, attributes);
}

void sink_past_dynamic_quantize(Rewriter& rewriter, const Node& node) {
  Value* twin = twin_of(node.inputs[0]);
  if (!twin) return;
  std::vector<Value*> outputs =
      rewriter.emit_outputs(node.outputs.size(), node.op->name, {&twin, 1}, {});
  outputs[0] = rewriter.emit("Transpose", {outputs[0]}, to_channels_first(rank_of(twin)));
  for (size_t i = 0; i < outputs.size(); ++i) rewriter.replace(node.outputs[i], outputs[i]);
}

void pool(Rewriter& rewriter, const Node& node, bool averages, bool is_global) {
  Value* input = node.inputs[0];
  const bool has_kernel = is_float_tensor(input) || (is_byte(input->info.type) && !averages);
  if (!has_kernel || rank_of(input) > 4 || node.outputs.size() > 1) return;
  Attributes attributes = node.attributes;
  attributes.set_integer("average", averages ? 1 : 0).set_integer("global", is_global ? 1 : 0);
  sink(rewriter, node, kChannelsLastPool,
       std::array{as_channels_last(rewriter, input, rank_of(input))}, attributes);
}

/// A mean over an image's rows and columns is global average pooling.
void sink_past_mean(Rewriter& rewriter, const Node& node) {
  Value* twin = twin_of(node.inputs[0]);
  const auto axes = constant_list(node.input(1));
  if (!twin || !axes || !is_float_tensor(twin) || rank_of(twin) != 4 || axes->size() != 2 ||
      resolve_axis((*axes)[0], 4) + resolve_axis((*axes)[1], 4) != 2 + 3) {
    return;
  }
  // Unlike a pool, a mean takes an empty image, and gives NaN.
  Attributes attributes;
  attributes.set_integer("average", 1).set_integer("global", 1).set_integer("may_be_empty", 1);
  if (node.attributes.flag("keepdims", true)) {
    return sink(rewriter, node, kChannelsLastPool, std::array{twin}, attributes);
  }
  rewriter.redefine("Flatten", {rewriter.emit(kChannelsLastPool, {twin}, attributes)});
}

/// Makes a Shape node read the channels-last tensor, so that nothing is transposed just to give its
/// shape.
void measure_twin(Rewriter& rewriter, const Node& node) {
  Value* twin = twin_of(node.inputs[0]);
  if (!twin || node.attributes.has("start") || node.attributes.has("end")) return;
  rewriter.redefine("Gather", {rewriter.emit("Shape", {twin}),
                               rewriter.integers(inverse(to_channels_last(rank_of(twin))))});
}

void merge_transposes(Rewriter& rewriter, const Node& node) {
  const Node* earlier = node.inputs[0]->producer;
  if (!is(earlier, "Transpose") || !earlier->inputs[0]->info.shape) return;
  const size_t rank = rank_of(node.output());
  const Permutation order =
      permuted(permutation_of(earlier->attributes, rank), permutation_of(node.attributes, rank));
  if (order == identity_permutation(rank)) {
    rewriter.replace(node.output(), earlier->inputs[0]);
  } else {
    rewriter.redefine("Transpose", {earlier->inputs[0]}, with_permutation(order));
  }
}

/// A tensor that several nodes want with channels last is transposed once.
void share_transposes(Graph& graph) {
  std::vector<const Node*> firsts(graph.values.size());  // By the id of their input.
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (!is(&node, "Transpose")) return;
    const Node*& first = firsts[node.inputs[0]->id];
    if (first &&
        std::ranges::equal(first->attributes.integers("perm"), node.attributes.integers("perm"))) {
      return rewriter.replace(node.output(), first->output());
    }
    first = &node;
  });
}

}  // namespace

void propagate_channels_last(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (!node.output()->info.shape || !node.input(0) || !node.inputs[0]->info.shape) return;
    if (is_packed(node.output()->info.type)) return;  // It could not be transposed back.
    if (node.op->has(Operator::kElementwise) || as_quantize(&node) || as_dequantize(&node)) {
      return sink_past(rewriter, node, node.attributes);
    }
    if (is(&node, "DynamicQuantizeLinear")) return sink_past_dynamic_quantize(rewriter, node);
    if (is(&node, "Transpose")) return merge_transposes(rewriter, node);
    if (is(&node, "Concat")) return sink_past_concat(rewriter, node);
    if (is(&node, "Resize") || is(&node, "Upsample")) return sink_past_resize(rewriter, node);
    if (is(&node, "Shape")) return measure_twin(rewriter, node);
    if (is(&node, "ReduceMean")) return sink_past_mean(rewriter, node);
    if (is(&node, "MaxPool")) return pool(rewriter, node, false, false);
    if (is(&node, "AveragePool")) return pool(rewriter, node, true, false);
    if (is(&node, "GlobalMaxPool")) return pool(rewriter, node, false, true);
    if (is(&node, "GlobalAveragePool")) return pool(rewriter, node, true, true);
  });
  share_transposes(graph);
}

}  // namespace twinfer::engine
