#include "engine/ops/attention/gated_delta_net.h"

#include "engine/ops/optional_inputs.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kQuery, kKey, kValue, kStarts, kDecay, kBeta, kState, kLogRate, kDecayBias };

int64_t fixed_size(const Value* value, size_t from_end) {
  const Dims& shape = known_shape(value);
  if (shape.size() < from_end || !shape[shape.size() - from_end].is_constant() ||
      shape[shape.size() - from_end].is(0)) {
    decline({"the number and sizes of its heads must be fixed"});
  }
  return shape[shape.size() - from_end].value();
}

/// The logarithm of the decay, as [batch, tokens, heads, 1 or depth].
Value* log_decay(Expansion& graph, const Node& node, Value* decay, int64_t heads) {
  const size_t activation =
      node.attributes.choice("gate_activation", {"none", "softplus", "qwen", "sigmoid", "kda"});
  if (activation == 0) return decay;
  if (!node.input(kLogRate)) reject({"its gate_activation needs a_log"});
  const auto by_head = [&](Value* value) {
    return value ? graph.emit("Reshape", {value, graph.integers({heads, -1})}) : nullptr;
  };
  Value* rate = graph.emit("Exp", {by_head(node.inputs[kLogRate])});
  decay = graph.sum(decay, by_head(node.input(kDecayBias)));
  if (activation <= 2)
    return graph.emit("Mul", {graph.emit("Softplus", {decay}), graph.emit("Neg", {rate})});
  return graph.emit("Mul", {graph.emit("Sigmoid", {graph.emit("Mul", {decay, rate})}),
                            graph.scalar(node.attributes.real("gate_lower_bound", -5))});
}

}  // namespace

void gated_delta_net_type(const Inference& node) {
  if (node.has(kStarts)) decline({"cu_seqlens is not supported"});
  if (node.attributes.integer("state_update_capacity", 0) != 0 ||
      (node.outputs.size() > 2 && node.node.outputs[2]->uses > 0)) {
    decline({"state_update is not supported"});
  }
  require_together(node, kKey, kValue, "key and value");
  require_floating(node, {kQuery, kKey, kValue, kDecay, kBeta, kState, kLogRate, kDecayBias});
  if (!node.has(kState)) decline({"it needs an initial_state"});
  node.outputs[0].type = node.type(kQuery);
}

bool expand_gated_delta_net(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  Value* const state = node.inputs[kState];
  const int64_t heads = fixed_size(state, 3);
  const int64_t width = fixed_size(state, 2);
  const int64_t depth = fixed_size(state, 1);
  checked_byte_size(ElementType::uint8, Shape{heads, width, depth});
  const bool is_packed = !node.input(kKey);
  const int64_t key_heads = is_packed
                                ? (fixed_size(node.inputs[kQuery], 1) - heads * width) / (2 * depth)
                                : fixed_size(node.inputs[kQuery], 2);
  // The axes that count tokens: one for all samples, or one for samples and one within each.
  Value* const leading = graph.sizes_of(node.inputs[kQuery], 0, is_packed ? -1 : -2);
  Value* const batch = graph.size_of(state, 0);
  Value* const tokens = graph.emit("Div", {graph.emit("ReduceProd", {leading}), batch});
  const auto shaped = [&](Value* value, std::initializer_list<int64_t> sizes) {
    return graph.emit("Reshape", {graph.cast(value, ElementType::float32),
                                  graph.concat(0, {batch, tokens, graph.integers(sizes)})});
  };

  std::vector<Value*> parts{node.inputs[kQuery], node.input(kKey), node.input(kValue)};
  if (is_packed) {
    Value* sizes = graph.integers({key_heads * depth, key_heads * depth, heads * width});
    parts = graph.emit_outputs(3, "Split", std::array{parts[0], sizes},
                               Attributes().set_integer("axis", -1));
  }
  for (size_t i = 0; i < kValue && attributes.flag("qk_l2_norm"); ++i) {
    Value* x = shaped(parts[i], {key_heads, depth});
    Value* squares = graph.emit("ReduceSumSquare", {x, graph.integers({-1})});
    parts[i] =
        graph.emit("Div", {x, graph.emit("Sqrt", {graph.sum(squares, graph.scalar(1e-12))})});
  }
  Value* decay = node.input(kDecay);
  if (decay) decay = shaped(log_decay(graph, node, shaped(decay, {heads, -1}), heads), {-1});
  Value* beta = node.input(kBeta) ? shaped(node.inputs[kBeta], {heads}) : nullptr;
  if (beta && attributes.choice("beta_activation", {"none", "sigmoid"}) == 1)
    beta = graph.emit("Sigmoid", {beta});

  const Shape swapped{0, 1, 3, 2};
  const std::vector<Value*> results = graph.emit_outputs(
      2, "LinearAttention",
      std::array{shaped(parts[kQuery], {key_heads * depth}),
                 shaped(parts[kKey], {key_heads * depth}), shaped(parts[kValue], {heads * width}),
                 graph.transpose(state, swapped), decay, beta},
      Attributes(attributes)
          .set_integer("q_num_heads", key_heads)
          .set_integer("kv_num_heads", key_heads)
          .set_integer("v_num_heads", heads));
  return graph.replace_outputs(
      node, {graph.reshape(results[0], {leading, graph.integers({heads, width})}),
             graph.transpose(results[1], swapped)});
}

}  // namespace twinfer::engine
