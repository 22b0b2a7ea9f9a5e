// The rules and the reference implementation of GroupQueryAttention.
#include <cstring>
#include <limits>
#include <utility>

#include "engine/core/time_limit.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/attention/group_query.h"
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/indexing.h"
#include "engine/ops/optional_inputs.h"

namespace twinfer::engine {
namespace {

using enum GroupQuery::Input;
enum Output : size_t { kResult, kPresentKey, kPresentValue, kScores };

void type_rule(const Inference& node) {
  const Attributes& attributes = node.attributes;
  if (node.has(kKeyScale) || node.has(kValueScale)) decline({"a quantized cache is not supported"});
  if (node.outputs.size() > kScores && node.node.outputs[kScores]->uses > 0)
    decline({"the output output_qk is not supported"});
  require_floating(node, {kQuery, kKey, kValue, kPastKey, kPastValue, kCosines, kSines, kScoreBias,
                          kSinks, kQueryNorm, kKeyNorm});
  require_together(node, kKey, kValue, "key and value");
  require_together(node, kPastKey, kPastValue, "past_key and past_value");
  require_together(node, kQueryNorm, kKeyNorm, "q_norm_weight and k_norm_weight");
  if (!node.has(kLastKeys) || !node.has(kTotalLength)) {
    reject({"it needs seqlens_k and total_sequence_length"});
  }
  if (attributes.flag("do_rotary") && (!node.has(kCosines) || !node.has(kSines))) {
    reject({"do_rotary needs cos_cache and sin_cache"});
  }
  const bool has_window = attributes.integer("local_window_size", -1) > 0;
  if (!attributes.flag("causal", true) && has_window)
    reject({"local_window_size needs causal attention"});
  if (attributes.flag("sliding_window_cache") && (!has_window || !node.has(kPastKey)))
    reject({"sliding_window_cache needs local_window_size and a past"});
  require_index_type(node, kLastKeys, "seqlens_k");
  require_index_type(node, kTotalLength, "total_sequence_length");
  require_index_type(node, kPositions, "position_ids");
  require_index_type(node, kQueryLengths, "query_seqlens");
  like_first(node);
  for (size_t i = kPresentKey; i <= kPresentValue && i < node.outputs.size(); ++i) {
    if (node.has(kPastKey)) node.outputs[i].type = node.type(kPastKey + i - kPresentKey);
  }
}

/// A cache may have room to spare, and grows only if the total length is more than it holds.
Dim present_length(const Inference& node) {
  const Dim past = node.has(kPastKey) ? node.shape(kPastKey)[2] : 0;
  require_scalar(node, kTotalLength, "total_sequence_length");
  if (node.attributes.flag("sliding_window_cache")) return past;
  const Tensor& total = node.inputs[kTotalLength]->constant;
  if (!total || !past.is_constant()) return Dim::unknown();
  return std::max(past.value(), index_at(total.view(), 0));
}

void shape_rule(const Inference& node) {
  const int64_t heads = head_count(node.attributes, "num_heads");
  const int64_t key_heads = head_count(node.attributes, "kv_num_heads");
  require_even_groups(heads, key_heads);
  const Dim any = Dim::unknown();
  require_shape(node, kQuery, {any, any, any}, "the query");
  const Dim& batch = node.shape(kQuery)[0];
  const Dim& tokens = node.shape(kQuery)[1];
  const Dim depth =
      head_size(node.shape(kQuery)[2], node.has(kKey) ? heads : heads + 2 * key_heads);
  if (depth.is(0)) reject({"the heads have no features"});
  require_shape(node, kKey, {batch, any, depth * key_heads}, "the key");
  if (node.has(kKey)) require_shape(node, kValue, node.shape(kKey), "the value");
  require_shape(node, kPastKey, {batch, key_heads, any, any}, "the past key");
  if (node.has(kPastKey) && !is_blank_cache(node.shape(kPastKey)))
    require_shape(node, kPastKey, {batch, key_heads, any, depth}, "the past key");
  if (node.has(kPastKey)) require_shape(node, kPastValue, node.shape(kPastKey), "the past value");
  for (const size_t lengths : {kLastKeys, kQueryLengths}) {
    if (node.has(lengths)) unify(product(node.shape(lengths)), batch, "the lengths and the batch");
  }
  if (node.attributes.flag("do_rotary")) {
    require_shape(node, kCosines, {any, any}, "the cosine table");
    require_shape(node, kSines, node.shape(kCosines), "the sine table");
    require_shape(node, kPositions, {any, any}, "position_ids");
    if (node.has(kPositions))
      require_broadcast_to({node.shape(kPositions)[0]}, {batch}, "positions");
    if (const Dim rest = depth - node.shape(kCosines)[1] * 2;
        rest.is_constant() && rest.value() < 0)
      reject({"the tables rotate more features than a head has"});
  }
  if (node.has(kScoreBias)) {
    require_shape(node, kScoreBias, {any, any, any, any}, "the bias");
    const Dims& bias = node.shape(kScoreBias);
    require_broadcast_to({bias[0], bias[1], bias[2]}, {batch, heads, tokens}, "the bias");
  }
  require_shape(node, kSinks, {heads}, "head_sink");

  const Dims present{batch, key_heads, present_length(node), depth};
  node.set_shape({batch, tokens, depth * heads});
  for (size_t i = kPresentKey; i < node.outputs.size(); ++i)
    node.set_shape(i == kScores ? Dims{0} : present, i);
}

/// One head of one sample's keys or values: the kept ones and the added ones.
class Head {
 public:
  Head(const Invocation& call, const GroupQuery& step, size_t part, size_t sample, size_t head)
      : depth_(step.depth) {
    const GroupQuery::Sample& own = step.samples[sample];
    const size_t past_input = kPastKey + part - kKey;
    const TensorView cache = call.input(call.node.input(past_input) ? past_input : kQuery);
    rows_ = Tensor(call.allocator, cache.type,
                   Shape{static_cast<int64_t>(own.kept + own.added), static_cast<int64_t>(depth_)});
    const size_t row_bytes = depth_ * cache.width();
    const size_t index = sample * step.key_heads + head;
    if (own.kept > 0) {
      std::memcpy(rows_.as<std::byte>(),
                  cache.data + index * static_cast<size_t>(cache.shape[2]) * row_bytes,
                  own.kept * row_bytes);
    }
    for (size_t token = 0; token < own.added; ++token) {
      write_elements(features(call, step, part, sample, token, head).as<double>(), depth_,
                     rows_.view(), (own.kept + token) * depth_);
    }
    if (const size_t output = kPresentKey + part - kKey; output < call.outputs.size()) {
      const size_t bytes = static_cast<size_t>(call.outputs[output].shape[2]) * row_bytes;
      const std::span to = call.outputs[output].bytes().subspan(index * bytes, bytes);
      std::ranges::fill(to, std::byte{0});
      std::ranges::copy(rows_.bytes().subspan(own.evicted * row_bytes), to.begin());
    }
    rows_ = converted(call.allocator, rows_.view(), ElementType::float64);
  }

  [[nodiscard]] const double* row(size_t key) const { return rows_.as<double>() + key * depth_; }

  /// A token's, rotated.
  static Tensor features(const Invocation& call, const GroupQuery& step, size_t part, size_t sample,
                         size_t token, size_t head) {
    Tensor tensor(call.allocator, ElementType::float64, Shape{static_cast<int64_t>(step.depth)});
    auto* x = tensor.as<double>();
    const auto [input, offset] = step.features_of(part, sample, token, head);
    read_elements(call.inputs[input], static_cast<ptrdiff_t>(offset), 1, step.depth, x);
    if (part == kValue || step.pairs == 0) return tensor;
    const size_t first = step.table_row(part, sample, token) * step.pairs;
    const size_t partner = step.is_interleaved ? 1 : step.pairs;
    for (size_t i = 0; i < step.pairs; ++i, x += step.is_interleaved ? 2 : 1) {
      const auto cosine = element_at<double>(call.inputs[kCosines], first + i);
      const auto sine = element_at<double>(call.inputs[kSines], first + i);
      const double real = x[0];
      x[0] = real * cosine - x[partner] * sine;
      x[partner] = real * sine + x[partner] * cosine;
    }
    return tensor;
  }

 private:
  size_t depth_;
  Tensor rows_;
};

void attend(const Invocation& call, const GroupQuery& step, const Head& keys, const Head& values,
            size_t sample, size_t head, size_t token) {
  const auto [begin, end] = step.visible_keys(sample, token);
  count_work(2 * (end - begin + 1) * step.depth);
  const Tensor query = Head::features(call, step, kQuery, sample, token, head);
  const Tensor list(call.allocator, ElementType::float64, Shape{static_cast<int64_t>(end)});
  auto* scores = list.as<double>();
  double sink = step.is_smooth ? 0 : -std::numeric_limits<double>::infinity();
  if (call.input(kSinks)) sink = element_at<double>(call.inputs[kSinks], head);
  double highest = sink;
  for (size_t key = begin; key < end; ++key) {
    double score = 0;
    for (size_t i = 0; i < step.depth; ++i) score += query.as<double>()[i] * keys.row(key)[i];
    score *= step.scale;
    if (step.softcap > 0) score = step.softcap * math::tanh(score / step.softcap);
    if (const TensorView bias = call.input(kScoreBias))
      score += element_at<double>(bias, step.bias_offset(sample, head, token) + key);
    highest = std::max(highest, scores[key] = score);
  }
  double total = begin < end ? math::exp(sink - highest) : 0;
  const Tensor result = zeros(call.allocator, ElementType::float64, query.shape());
  const std::span sums(result.as<double>(), step.depth);
  for (size_t key = begin; key < end; ++key) {
    const double weight = math::exp(scores[key] - highest);
    total += weight;
    for (size_t i = 0; i < step.depth; ++i) sums[i] += weight * values.row(key)[i];
  }
  for (double& sum : sums) sum /= total;
  write_elements(sums.data(), step.depth, call.output(),
                 ((sample * step.tokens + token) * step.heads + head) * step.depth);
}

void run(const Invocation& call) {
  const size_t length = call.outputs.size() > kPresentKey
                            ? static_cast<size_t>(call.outputs[kPresentKey].shape[2])
                            : SIZE_MAX;
  const GroupQuery step(call.node, call, length);
  const size_t group = step.heads / step.key_heads;
  for (size_t sample = 0; sample < step.samples.size(); ++sample) {
    for (size_t key_head = 0; key_head < step.key_heads; ++key_head) {
      const Head keys(call, step, kKey, sample, key_head);
      const Head values(call, step, kValue, sample, key_head);
      for (size_t head = key_head * group; head < (key_head + 1) * group; ++head) {
        for (size_t token = 0; token < step.tokens; ++token)
          attend(call, step, keys, values, sample, head, token);
      }
    }
  }
}

/// Normalizing the queries and keys becomes nodes of its own.
bool expand_norms(Expansion& graph, const Node& node) {
  if (!node.input(kQueryNorm)) return false;
  const int64_t heads = head_count(node.attributes, "num_heads");
  const int64_t key_heads = head_count(node.attributes, "kv_num_heads");
  std::vector<Value*> inputs = node.inputs;
  Value* depth = graph.size_of(inputs[kQueryNorm], 0);
  if (!inputs[kKey]) {
    const std::array parts{
        inputs[kQuery], graph.emit("Mul", {graph.integers({heads, key_heads, key_heads}), depth})};
    std::ranges::copy(graph.emit_outputs(3, "Split", parts, Attributes().set_integer("axis", -1)),
                      inputs.begin());
  }
  const float epsilon = node.attributes.real("qk_norm_epsilon", 1e-6F);
  for (const size_t part : {kQuery, kKey}) {
    const float own =
        node.attributes.real(part == kQuery ? "q_norm_epsilon" : "k_norm_epsilon", epsilon);
    Value* by_head =
        graph.reshape(inputs[part], {graph.sizes_of(inputs[part], 0, 2),
                                     graph.integers({part == kQuery ? heads : key_heads}), depth});
    Value* normalized =
        graph.emit("RMSNormalization", {by_head, std::exchange(inputs[kQueryNorm + part], nullptr)},
                   Attributes().set_real("epsilon", own));
    inputs[part] = graph.reshape(normalized, {graph.sizes_of(inputs[part], 0, 3)});
  }
  const std::vector<Value*> outputs =
      graph.emit_outputs(3, GroupQuery::kName, inputs, node.attributes);
  return graph.replace_outputs(node, {outputs[0], outputs[1], outputs[2]});
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"com.microsoft.GroupQueryAttention",
      "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
      "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output "
      "rotary_interleaved scale sliding_window_cache smooth_softmax softcap v_quant_type"},
     1,
     kInputCount,
     type_rule,
     shape_rule,
     run,
     0,
     1 << kTotalLength,
     4,
     {},
     nullptr,
     expand_norms},
});

}  // namespace

std::span<const Operator> group_query_operators() { return kOperators; }

}  // namespace twinfer::engine
