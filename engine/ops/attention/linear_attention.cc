// LinearAttention, as ONNX has it and as onnxruntime does, a token at a time.
#include "engine/ops/attention/linear_attention.h"

#include <cmath>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/attention/gated_delta_net.h"
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

using enum LinearAttention::Input;

/// The heads that have values, and a state.
int64_t state_heads(const Attributes& attributes) {
  return head_count(attributes,
                    attributes.integer("v_num_heads", 0) != 0 ? "v_num_heads" : "kv_num_heads");
}

void linear_attention_type(const Inference& node) {
  each_floating(node);
  if (node.attributes.integer("state_window", 0) != 0) decline({"state_window is not supported"});
  for (size_t i = 1; node.has(kPastState) && i < node.outputs.size(); ++i)
    node.outputs[i].type = node.type(kPastState);
  const size_t rule =
      node.attributes.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  if (node.has(kDecay) != (rule < 2))
    reject({"the gated update rules, and no others, take a decay"});
  if (node.has(kBeta) != (rule % 2 == 0))
    reject({"the delta update rules, and no others, take a beta"});
}

void linear_attention_shape(const Inference& node) {
  const int64_t query_heads = head_count(node.attributes, "q_num_heads");
  const int64_t given_key_heads = head_count(node.attributes, "kv_num_heads");
  const int64_t heads = state_heads(node.attributes);
  // In onnxruntime's form, heads share a query or a key wherever the sizes show it.
  const bool may_share = shown_name(*node.node.op) != "LinearAttention";
  if (node.attributes.integer("v_num_heads", 0) != 0) {
    if (query_heads != given_key_heads || heads % query_heads != 0)
      reject({"v_num_heads must be a multiple of kv_num_heads, and q_num_heads must equal that"});
  } else if (!may_share || heads % query_heads != 0) {
    require_even_groups(query_heads, heads);
  }
  const Dim any = Dim::unknown();
  require_shape(node, kQuery, {any, any, any}, "the query");
  const Dims& query = node.shape(kQuery);
  // Such an input has one of two widths.
  const auto require_tokens = [&](size_t input, const Dim& width, const Dim& other,
                                  const char* what) {
    if (!node.has(input)) return;
    const bool is_other =
        !node.shape(input).empty() && !never_equal(node.shape(input).back(), other);
    require_shape(node, input, {query[0], query[1], is_other ? other : width}, what);
  };
  const Dim depth = head_size(query[2], query_heads);
  require_shape(node, kKey, {query[0], query[1], may_share ? any : depth * given_key_heads},
                "the key");
  if (const Dim& keys = node.shape(kKey)[2]; keys.is_constant() && depth.is_constant()) {
    const int64_t key_heads = depth.is(0) ? heads : keys.value() / depth.value();
    if (key_heads == 0 || key_heads * depth.value() != keys.value() || heads % key_heads != 0)
      reject({"the key's ", keys.value(), " features cannot be shared among ", heads, " heads"});
  }
  require_shape(node, kValue, {query[0], query[1], any}, "the value");
  require_tokens(kDecay, depth * heads, heads, "the decay");
  require_tokens(kBeta, heads, 1, "beta");
  const Dim width = head_size(node.shape(kValue)[2], heads);
  const Dims state{query[0], heads, depth, width};
  require_shape(node, kPastState, state, "the past state");
  node.set_shape({query[0], query[1], width * std::max(query_heads, heads)});
  node.set_shape(state, 1);
  node.set_shape({query[0], query[1], heads, depth, width}, 2);
}

/// One head's memory, of [depth, width].
struct State {
  [[nodiscard]] double recall(const double* key, size_t column) const {
    double sum = 0;
    for (size_t row = 0; row < depth; ++row) sum += key[row] * elements[row * width + column];
    return sum;
  }

  /// `step` is 0 where one logarithm serves every row.
  void decay(const double* logarithms, size_t step) const {
    for (size_t row = 0; row < depth; ++row) {
      const double factor = math::exp(logarithms[row * step]);
      for (double& x : std::span(elements + row * width, width)) x *= factor;
    }
  }

  /// With a `beta`, it learns only that share of what the key does not recall already.
  void learn(const double* key, const double* value, const double* beta) const {
    for (size_t column = 0; column < width; ++column) {
      const double news = beta ? *beta * (value[column] - recall(key, column)) : value[column];
      for (size_t row = 0; row < depth; ++row) elements[row * width + column] += key[row] * news;
    }
  }

  double* elements;
  size_t depth;
  size_t width;
};

void linear_attention(const Invocation& call) {
  const LinearAttention sizes(call.attributes, call);
  const size_t heads = sizes.heads;
  const size_t depth = sizes.depth;
  const size_t width = sizes.width;

  std::array<Tensor, kInputCount> inputs;
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = call.widened(i);
  Tensor& states = inputs[kPastState];
  if (!states) {
    const Shape shape{inputs[kKey].shape()[0], static_cast<int64_t>(heads),
                      static_cast<int64_t>(depth), static_cast<int64_t>(width)};
    states = Tensor(call.allocator, ElementType::float64, shape);
    std::fill_n(states.as<double>(), states.size(), 0);
  }
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);
  auto* out = result.as<double>();

  for (size_t token = 0; token < sizes.samples * sizes.tokens; ++token) {
    for (size_t head = 0; head < heads; ++head) {
      const auto features = [&](size_t input) -> const double* {
        return inputs[input] ? inputs[input].as<double>() + sizes.offset(input, token, head)
                             : nullptr;
      };
      const State state{states.as<double>() + (token / sizes.tokens * heads + head) * depth * width,
                        depth, width};
      if (inputs[kDecay]) state.decay(features(kDecay), sizes.decay_step);
      state.learn(features(kKey), features(kValue), features(kBeta));
      if (call.outputs.size() > 2) {
        write_elements(state.elements, depth * width, call.outputs[2],
                       (token * heads + head) * depth * width);
      }
      for (size_t member = 0; member < sizes.queries; ++member) {
        count_work(depth * width);
        const double* query = features(kQuery) + member * depth;
        for (size_t column = 0; column < width; ++column) {
          *out++ = sizes.scale * state.recall(query, column);
        }
      }
    }
  }
  convert(result.view(), call.output());
  if (call.outputs.size() > 1) convert(states.view(), call.outputs[1]);
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"LinearAttention", "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"},
     3,
     6,
     linear_attention_type,
     linear_attention_shape,
     linear_attention,
     0,
     0,
     3},
    {{"com.microsoft.LinearAttention",
      "chunk_size kv_num_heads q_num_heads scale state_window update_rule"},
     3,
     6,
     linear_attention_type,
     linear_attention_shape,
     linear_attention,
     0,
     0,
     2},
    expanded({"com.microsoft.GatedDeltaNet",
              "beta_activation chunk_size gate_activation gate_lower_bound qk_l2_norm scale "
              "state_update_capacity update_rule"},
             1, 11, gated_delta_net_type, expand_gated_delta_net, 3),
});

}  // namespace

LinearAttention::LinearAttention(const Attributes& attributes, const Operands& operands)
    : samples(static_cast<size_t>(operands.inputs[kQuery].shape[0])),
      tokens(static_cast<size_t>(operands.inputs[kQuery].shape[1])),
      heads(static_cast<size_t>(state_heads(attributes))),
      scale(attributes.real("scale", 0)) {
  for (size_t i = 0; i < kInputCount; ++i) {
    const ShapeView shape = operands.input(i).shape;
    if (!shape.empty()) features_[i] = static_cast<size_t>(shape.back());
  }
  const auto query_heads = static_cast<size_t>(attributes.integer("q_num_heads"));
  queries = ceil_div(query_heads, heads);
  depth = features_[kQuery] / query_heads;
  width = features_[kValue] / heads;
  decay_step = features_[kDecay] == heads ? 0 : 1;
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(depth));
}

size_t LinearAttention::offset(size_t input, size_t token, size_t head) const {
  const size_t share = head * features_[input] / heads;
  return token * features_[input] + (input <= kKey && depth > 0 ? share - share % depth : share);
}

std::span<const Operator> linear_attention_operators() { return kOperators; }

}  // namespace twinfer::engine
