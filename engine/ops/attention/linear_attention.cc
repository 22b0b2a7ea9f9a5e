// LinearAttention, a token at a time.
#include <cmath>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kQuery, kKey, kValue, kPastState, kDecay, kBeta };

void linear_attention_type(const Inference& node) {
  each_floating(node);
  if (node.has(kPastState) && node.outputs.size() > 1) node.outputs[1].type = node.type(kPastState);
  const size_t rule =
      node.attributes.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  if (node.has(kDecay) != (rule < 2))
    reject({"the gated update rules, and no others, take a decay"});
  if (node.has(kBeta) != (rule % 2 == 0))
    reject({"the delta update rules, and no others, take a beta"});
}

void linear_attention_shape(const Inference& node) {
  const int64_t query_heads = head_count(node.attributes, "q_num_heads");
  const int64_t heads = head_count(node.attributes, "kv_num_heads");
  require_even_groups(query_heads, heads);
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
  require_shape(node, kKey, {query[0], query[1], depth * heads}, "the key");
  require_shape(node, kValue, {query[0], query[1], any}, "the value");
  require_tokens(kDecay, depth * heads, heads, "the decay");
  require_tokens(kBeta, heads, 1, "beta");
  const Dim width = head_size(node.shape(kValue)[2], heads);
  const Dims state{query[0], heads, depth, width};
  require_shape(node, kPastState, state, "the past state");
  node.set_shape({query[0], query[1], width * query_heads});
  node.set_shape(state, 1);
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
  const auto heads = static_cast<size_t>(call.attributes.integer("kv_num_heads"));
  const size_t group = static_cast<size_t>(call.attributes.integer("q_num_heads")) / heads;
  const auto [batch, length, key_features] = AxisSplit(call.inputs[kKey].shape, 1, 2);
  const size_t depth = key_features / heads;
  const size_t width = static_cast<size_t>(call.inputs[kValue].shape[2]) / heads;
  const double given_scale = call.attributes.real("scale", 0);
  const double scale = given_scale != 0 ? given_scale : 1 / std::sqrt(static_cast<double>(depth));

  std::array<Tensor, kBeta + 1> inputs;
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

  for (size_t token = 0; token < batch * length; ++token) {
    for (size_t head = 0; head < heads; ++head) {
      // This head's share of the token's features. Heads that have too few share the first.
      const auto features = [&](size_t input) -> const double* {
        if (!inputs[input]) return nullptr;
        const auto count = static_cast<size_t>(inputs[input].shape()[2]);
        return inputs[input].as<double>() + token * count + head * (count / heads);
      };
      const State state{states.as<double>() + (token / length * heads + head) * depth * width,
                        depth, width};
      if (inputs[kDecay]) {
        state.decay(features(kDecay), inputs[kDecay].shape() == inputs[kKey].shape() ? 1 : 0);
      }
      state.learn(features(kKey), features(kValue), features(kBeta));
      for (size_t member = 0; member < group; ++member) {
        count_work(depth * width);
        const double* query = features(kQuery) + member * depth;
        for (size_t column = 0; column < width; ++column) {
          *out++ = scale * state.recall(query, column);
        }
      }
    }
  }
  convert(result.view(), call.output());
  if (call.outputs.size() > 1) convert(states.view(), call.outputs[1]);
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"LinearAttention", "chunk_size kv_num_heads q_num_heads scale update_rule"},
     3,
     6,
     linear_attention_type,
     linear_attention_shape,
     linear_attention,
     0,
     0,
     2},
});

}  // namespace

std::span<const Operator> linear_attention_operators() { return kOperators; }

}  // namespace twinfer::engine
