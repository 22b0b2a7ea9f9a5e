#include "engine/backends/cpu/attention/cache_layer.h"

namespace twinfer::engine {

CacheLayer::Checked::Checked(const Production& call, size_t first_cache, size_t second_cache)
    : inputs(call.inputs.begin(), call.inputs.end()), views(inputs.size()) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i != first_cache && i != second_cache) inputs[i].bring_to_host(call.allocator);
    if (inputs[i]) views[i] = inputs[i].view();
  }
  outputs = infer(call.node, inputs);
}

void CacheLayer::attend(Allocator& allocator, AttentionShape shape,
                        const AttentionJob::Sources& sources) const {
  // So that the next steps find the memory that this one frees.
  constexpr size_t kKeysAtOnce = 256;
  shape.keys = round_up(shape.keys, kKeysAtOnce);
  shape.is_cached = true;
  Scratch sizing;
  [[maybe_unused]] const AttentionJob sized(cpu_, shape, sizing);
  const Buffer memory = allocator.allocate(sizing.bytes());
  Scratch scratch(memory.get());
  AttentionJob(cpu_, shape, scratch).run(sources);
}

TensorView as_type(const TensorView& tensor, ElementType type, Allocator& allocator,
                   Tensor& holder) {
  return tensor.type == type ? tensor : (holder = converted(allocator, tensor, type)).view();
}

}  // namespace twinfer::engine
