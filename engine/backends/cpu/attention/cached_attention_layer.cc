// ExtendCache and CachedAttention.
#include "engine/backends/cpu/attention/attention_operands.h"
#include "engine/backends/cpu/attention/cache_layer.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

class ExtensionLayer final : public CacheLayer {
 public:
  ExtensionLayer(const Node& node, const Cpu& cpu)
      : CacheLayer(cpu),
        role_(node.attributes.flag("keys") ? KeyValueCache::Role::keys
                                           : KeyValueCache::Role::values) {}

  [[nodiscard]] bool extends_caches() const override { return true; }

  void produce(const Production& call) const override {
    const Checked checked(call, 0, 0);
    const TensorView& past = checked.views[0];
    Tensor narrowed;
    const TensorView added = as_type(checked.views[1], past.type, call.allocator, narrowed);
    const Shape shape = settled_shape(checked.outputs[0]);
    if (element_count(shape) == 0) {
      call.outputs[0] = Tensor(call.allocator, past.type, shape);
      return;
    }
    const KeyValueCache::Change change{static_cast<size_t>(past.shape[2]),
                                       static_cast<size_t>(added.shape[2])};
    const std::vector changes(static_cast<size_t>(shape[0]), change);
    call.outputs[0].device = KeyValueCache::extend({cpu(), call.allocator, role_, checked.inputs[0],
                                                    added, change.kept + change.added, changes});
  }

 private:
  KeyValueCache::Role role_;
};

class CachedAttentionLayer final : public CacheLayer {
 public:
  CachedAttentionLayer(const Node& node, const Cpu& cpu)
      : CacheLayer(cpu), form_(node.attributes), repeats_(node.attributes.integer("repeats")) {}

  void produce(const Production& call) const override {
    using attention::kKey;
    using attention::kValue;
    Checked checked(call, kKey, kValue);
    std::vector<TensorView> outputs;
    outputs.reserve(checked.outputs.size());
    for (const TensorInfo& info : checked.outputs)
      outputs.push_back(call.create_output(outputs.size(), settled_shape(info)));
    if (outputs.front().size() == 0 && outputs.back().size() == 0) return;
    const auto keys =
        KeyValueCache::of(cpu(), call.allocator, KeyValueCache::Role::keys, checked.inputs[kKey]);
    const auto values = KeyValueCache::of(cpu(), call.allocator, KeyValueCache::Role::values,
                                          checked.inputs[kValue]);

    // With these shapes, a head's offset in the keys counts heads.
    const std::array shapes{as_read(keys->shape, 1, 1),
                            as_read(values->shape, values->shape[2], values->shape[3])};
    checked.views[kKey] = {ElementType::float32, shapes[0]};
    checked.views[kValue] = {ElementType::float32, shapes[1]};
    const AttentionOperands operands(form_, {checked.views, outputs});
    AttentionShape shape = operands.shape();
    shape.depth = static_cast<size_t>(keys->shape[3]);
    const auto repeats = static_cast<size_t>(repeats_);
    if (repeats > 1) shape.group = repeats;
    attend(call.allocator, shape,
           {[&](size_t head) {
              const size_t own = static_cast<size_t>(operands.offsets_of(head)[kKey]) / repeats;
              return HeadMemory{.packed_keys = keys->head(own), .packed_values = values->head(own)};
            },
            [&](size_t head, size_t first, std::span<QueryRow> rows) {
              operands.locate(head, first, rows);
            },
            form_.scale, form_.softcap, form_.zeroes_nans, shape.keys});
  }

 private:
  [[nodiscard]] Shape as_read(const Shape& cache, int64_t tokens, int64_t features) const {
    if (form_.output_order.size() == 5) return {cache[0], cache[1], 1, tokens, features};
    return {cache[0], cache[1] * repeats_, tokens, features};
  }

  AttentionForm form_;
  int64_t repeats_;
};

}  // namespace

std::unique_ptr<Layer> make_cache_extension(const Node& node, const Cpu& cpu) {
  return is(&node, attention::kExtendCache) ? std::make_unique<ExtensionLayer>(node, cpu) : nullptr;
}

std::unique_ptr<Layer> make_cached_attention(const Node& node, const Cpu& cpu) {
  return is(&node, attention::kCached) ? std::make_unique<CachedAttentionLayer>(node, cpu)
                                       : nullptr;
}

}  // namespace twinfer::engine
