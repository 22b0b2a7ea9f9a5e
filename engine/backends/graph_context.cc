#include "engine/backends/graph_context.h"

namespace twinfer::engine {

GraphContext::GraphContext(SessionOptions session_options, Platform& host,
                           Allocator& tensor_allocator, WeightsManager& weights)
    : options(std::move(session_options)),
      platform(host),
      allocator(tensor_allocator),
      arenas(tensor_allocator),
      scratch(tensor_allocator),
      temporaries(std::make_shared<CachingAllocator>(tensor_allocator)),
      weights_(weights) {}

Tensor GraphContext::keep_weight(const Tensor& weight) {
  Tensor kept = options.share_weights ? weights_.share(weight) : weight;
  const auto lock = mutex_.lock();
  // Weights that each run packs anew come and go.
  if (kept_.size() >= next_sweep_) {
    std::erase_if(kept_, [](const auto& entry) { return entry.second.first.expired(); });
    next_sweep_ = 2 * kept_.size() + 1;
  }
  kept_[kept.buffer().get()] = {kept.buffer(), kept.bytes().size()};
  return kept;
}

size_t GraphContext::weight_bytes() const {
  const auto lock = mutex_.lock();
  size_t bytes = 0;
  for (const auto& [address, weight] : kept_) bytes += weight.first.expired() ? 0 : weight.second;
  return bytes;
}

void GraphContext::note_live_bytes(size_t bytes) {
  const auto lock = mutex_.lock();
  live_bytes_ = std::max(live_bytes_, bytes);
}

size_t GraphContext::live_bytes() const {
  const auto lock = mutex_.lock();
  return live_bytes_;
}

void GraphContext::note_planning(double milliseconds) {
  const auto lock = mutex_.lock();
  planning_milliseconds_ += milliseconds;
}

double GraphContext::planning_milliseconds() const {
  const auto lock = mutex_.lock();
  return planning_milliseconds_;
}

}  // namespace twinfer::engine
