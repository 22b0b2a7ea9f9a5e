#include "engine/ops/attention/group_query.h"

#include <cmath>

#include "engine/ops/indexing.h"

namespace twinfer::engine {
namespace {

size_t size_at(const TensorView& tensor, size_t axis) {
  return static_cast<size_t>(tensor.shape[axis]);
}

}  // namespace

GroupQuery::GroupQuery(const Node& node, const Operands& operands, size_t present_length)
    : heads(static_cast<size_t>(node.attributes.integer("num_heads"))),
      key_heads(static_cast<size_t>(node.attributes.integer("kv_num_heads"))),
      tokens(size_at(operands.inputs[kQuery], 1)),
      new_keys(size_at(operands.inputs[node.input(kKey) ? kKey : kQuery], 1)),
      depth(size_at(operands.inputs[kQuery], 2) /
            (node.input(kKey) ? heads : heads + 2 * key_heads)),
      pairs(node.attributes.flag("do_rotary") ? size_at(operands.inputs[kCosines], 1) : 0),
      is_interleaved(node.attributes.flag("rotary_interleaved")),
      scale(node.attributes.real("scale", 0)),
      softcap(node.attributes.real("softcap", 0)),
      is_smooth(node.attributes.integer("smooth_softmax", 0) == 1),
      operands_(operands),
      is_packed_(!node.input(kKey)),
      is_causal_(node.attributes.flag("causal", true)),
      slides_(node.attributes.flag("sliding_window_cache")),
      window_(static_cast<size_t>(
          std::clamp<int64_t>(node.attributes.integer("local_window_size", -1), 0, INT32_MAX))) {
  if (scale == 0) scale = 1 / std::sqrt(static_cast<float>(depth));
  const size_t past_length = node.input(kPastKey) ? size_at(operands.inputs[kPastKey], 2) : 0;
  if (slides_ && past_length < window_) {
    reject({"a sliding window of ", window_, " needs a cache as long, not one of ", past_length});
  }
  for (size_t sample = 0; sample < size_at(operands.inputs[kQuery], 0); ++sample)
    samples.push_back(sample_at(sample, past_length, present_length));
}

GroupQuery::Sample GroupQuery::sample_at(size_t index, size_t past_length,
                                         size_t present_length) const {
  const int64_t last = index_at(operands_.inputs[kLastKeys], index);
  if (last < -1 || last >= INT32_MAX) reject({"seqlens_k cannot hold ", last});
  const auto end = static_cast<size_t>(last + 1);
  // In a prompt that is padded on the right, a sample has fewer keys than there are tokens.
  size_t queries = std::min(tokens, end);
  const TensorView lengths = operands_.input(kQueryLengths);
  if (lengths) {
    const int64_t given = index_at(lengths, index);
    if (given < 0 || given > static_cast<int64_t>(queries))
      reject({"query_seqlens holds ", given, ", but there are at most ", queries, " new tokens"});
    queries = static_cast<size_t>(given);
  }
  const size_t fresh = std::min(lengths ? queries : end, new_keys);
  // A sliding cache makes room in steps, each of which leaves one key less than a window.
  const auto resident = [&](size_t count) {
    return !slides_ || count <= past_length
               ? count
               : count - round_up(count - past_length, past_length - window_ + 1);
  };
  const size_t kept = resident(end - fresh);
  const size_t added = lengths || slides_ ? fresh : new_keys;
  if (kept > past_length || (!slides_ && kept + added > present_length)) {
    reject({"seqlens_k puts ", added, " keys after ", kept, ", but the past cache has ",
            past_length, " and the present ", present_length});
  }
  return {
      end - queries, queries, end, end - fresh - kept, kept, added, kept + fresh - resident(end)};
}

GroupQuery::Features GroupQuery::features_of(size_t part, size_t sample, size_t token,
                                             size_t head) const {
  const size_t input = is_packed_ ? kQuery : part;
  if (is_packed_ && part != kQuery) head += heads + (part == kValue ? key_heads : 0);
  const TensorView& tensor = operands_.inputs[input];
  return {input, (sample * size_at(tensor, 1) + token) * size_at(tensor, 2) + head * depth};
}

size_t GroupQuery::table_row(size_t part, size_t sample, size_t token) const {
  const Sample& own = samples[sample];
  const bool has_lengths = static_cast<bool>(operands_.input(kQueryLengths));
  if (has_lengths && token >= own.queries) return 0;
  auto row =
      static_cast<int64_t>((part == kQuery ? own.first_query : own.first_key + own.kept) + token);
  const int64_t rows = operands_.inputs[kCosines].shape[0];
  if (const TensorView given = operands_.input(kPositions)) {
    // In the first prompt, every sample counts on from the first position that is given.
    const bool is_first =
        !has_lengths && index_at(operands_.inputs[kTotalLength], 0) == static_cast<int64_t>(tokens);
    const size_t index = is_first ? 0 : sample % size_at(given, 0) * size_at(given, 1) + token;
    if (index >= given.size() || (!is_first && token >= size_at(given, 1)))
      reject({"position_ids of shape ", given.shape, " lack a token's position"});
    row = index_at(given, index);
    if (is_first && row >= 0 && row < rows) row += static_cast<int64_t>(token);
  }
  if (row < 0 || row >= rows)
    reject({"position ", row, " is outside the tables, which have ", rows, " rows"});
  return static_cast<size_t>(row);
}

std::pair<size_t, size_t> GroupQuery::visible_keys(size_t sample, size_t token) const {
  const Sample& own = samples[sample];
  size_t end = is_causal_ ? std::min(own.end, own.first_query + token + 1) : own.end;
  const size_t begin = std::max(window_ > 0 && end > window_ ? end - window_ : 0, own.first_key);
  // Keys beyond the end of a bias are masked.
  if (const TensorView bias = operands_.input(kScoreBias)) end = std::min(end, size_at(bias, 3));
  return {begin - own.first_key, std::max(begin, end) - own.first_key};
}

size_t GroupQuery::bias_offset(size_t sample, size_t head, size_t token) const {
  const TensorView& bias = operands_.inputs[kScoreBias];
  const size_t matrix = sample % size_at(bias, 0) * size_at(bias, 1) + head % size_at(bias, 1);
  return (matrix * size_at(bias, 2) + token % size_at(bias, 2)) * size_at(bias, 3) +
         samples[sample].first_key;
}

}  // namespace twinfer::engine
