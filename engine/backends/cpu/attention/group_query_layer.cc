// GroupQueryAttention: it rotates, extends the caches, and attends.
#include "engine/backends/cpu/attention/cache_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/attention/group_query.h"

namespace twinfer::engine {
namespace {

class GroupQueryLayer final : public CacheLayer {
 public:
  using CacheLayer::CacheLayer;

  [[nodiscard]] bool extends_caches() const override { return true; }

  void produce(const Production& call) const override {
    Checked checked(call, GroupQuery::kPastKey, GroupQuery::kPastValue);
    const TensorView output = call.create_output(0, settled_shape(checked.outputs[0]));
    const Operands operands{checked.views, {&output, 1}};
    const bool has_present = call.outputs.size() > 1;
    const size_t length =
        has_present ? static_cast<size_t>(settled_shape(checked.outputs[1])[2]) : SIZE_MAX;
    const GroupQuery step(call.node, operands, length);

    std::vector<KeyValueCache::Change> changes;
    size_t keys = 0;
    for (const GroupQuery::Sample& sample : step.samples) {
      changes.push_back({sample.kept, sample.added, sample.evicted});
      keys = std::max(keys, sample.kept + sample.added);
    }
    std::array<std::shared_ptr<KeyValueCache>, 2> caches;
    for (size_t i = 0; i < caches.size(); ++i) {
      const Datum& past = checked.inputs[GroupQuery::kPastKey + i];
      const Tensor added = by_head(step, operands, GroupQuery::kKey + i, call.allocator);
      Tensor narrowed;
      caches[i] = KeyValueCache::extend(
          {cpu(), call.allocator, i == 0 ? KeyValueCache::Role::keys : KeyValueCache::Role::values,
           past, as_type(added.view(), past.view().type, call.allocator, narrowed),
           has_present ? length : keys, changes});
      if (i + 1 < call.outputs.size()) call.outputs[i + 1].device = caches[i];
    }
    if (call.outputs.size() > 3) static_cast<void>(call.create_output(3, Shape{0}));
    if (output.size() == 0) return;

    const Tensor queries = by_head(step, operands, GroupQuery::kQuery, call.allocator);
    const size_t group = step.heads / step.key_heads;
    attend(call.allocator,
           {step.samples.size() * step.heads, group, step.tokens, keys, step.depth, step.depth},
           {[&](size_t head) {
              return HeadMemory{.packed_keys = caches[0]->head(head / group),
                                .packed_values = caches[1]->head(head / group),
                                .position = step.samples[head / step.heads].first_key};
            },
            [&](size_t head, size_t first, std::span<QueryRow> rows) {
              for (QueryRow& row : rows)
                row = row_of(step, operands, queries.as<float>(), head, first++);
            },
            step.scale, step.softcap});
  }

 private:
  /// The queries, keys or values as [batch, heads, tokens, features], rotated.
  [[nodiscard]] Tensor by_head(const GroupQuery& step, const Operands& operands, size_t part,
                               Allocator& allocator) const {
    const size_t heads = part == GroupQuery::kQuery ? step.heads : step.key_heads;
    const size_t tokens = part == GroupQuery::kQuery ? step.tokens : step.new_keys;
    const size_t pairs = part == GroupQuery::kValue ? 0 : step.pairs;
    Shape shape;
    for (const size_t size : {step.samples.size(), heads, tokens, step.depth})
      shape.push_back(static_cast<int64_t>(size));
    Tensor result(allocator, ElementType::float32, shape);
    std::vector<size_t> table_offsets(step.samples.size() * tokens);
    for (size_t line = 0; line < table_offsets.size() && pairs > 0; ++line)
      table_offsets[line] = step.table_row(part, line / tokens, line % tokens) * pairs;

    const auto rotate_lines = [&](size_t begin, size_t end) {
      for (size_t line = begin; line < end; ++line) {
        const size_t sample = line / tokens;
        const Rotation rotation{
            operands.input(GroupQuery::kCosines).as<float>() + table_offsets[line],
            operands.input(GroupQuery::kSines).as<float>() + table_offsets[line], pairs,
            step.is_interleaved};
        const auto [input, offset] = step.features_of(part, sample, line % tokens, 0);
        const float* from = operands.inputs[input].as<float>() + offset;
        float* to = result.as<float>() + (sample * heads * tokens + line % tokens) * step.depth;
        for (size_t head = 0; head < heads; ++head)
          cpu().decoder().rotate(rotation, from + head * step.depth, step.depth,
                                 to + head * tokens * step.depth);
      }
    };
    cpu()
        .for_work(kOperationsPerElement * result.size())
        .for_ranges(table_offsets.size(), rotate_lines);
    return result;
  }

  /// `index` counts the heads of all samples.
  static QueryRow row_of(const GroupQuery& step, const Operands& operands, const float* queries,
                         size_t index, size_t token) {
    static constexpr float kSmoothing = 0;
    const size_t sample = index / step.heads;
    const size_t head = index % step.heads;
    const auto [begin, end] = step.visible_keys(sample, token);
    QueryRow row{queries + (index * step.tokens + token) * step.depth,
                 operands.output().as<float>() +
                     ((sample * step.tokens + token) * step.heads + head) * step.depth,
                 begin, end};
    if (const TensorView bias = operands.input(GroupQuery::kScoreBias); bias && begin < end)
      row.bias = {bias.as<float>() + step.bias_offset(sample, head, token) + begin, 1};
    if (step.is_smooth) row.sink = &kSmoothing;
    if (const TensorView sinks = operands.input(GroupQuery::kSinks))
      row.sink = sinks.as<float>() + head;
    return row;
  }
};

}  // namespace

std::unique_ptr<Layer> make_group_query(const Node& node, const Cpu& cpu) {
  if (!is(&node, GroupQuery::kName) || takes_float64(node)) return nullptr;
  return std::make_unique<GroupQueryLayer>(cpu);
}

}  // namespace twinfer::engine
