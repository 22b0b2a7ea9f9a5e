#include "engine/memory/pool_manager.h"

namespace twinfer::engine {

void PoolManager::Lease::reserve(std::span<const size_t> sizes) {
  if (pool_->size() < sizes.size()) pool_->resize(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    Blob& blob = (*pool_)[i];
    if (blob.buffer && blob.bytes >= sizes[i]) continue;
    // The old buffer is freed first, so that both are never held at once.
    manager_.bytes_ -= blob.bytes;
    blob = {};
    blob = {manager_.allocator_.allocate(sizes[i]), sizes[i]};
    manager_.bytes_ += blob.bytes;
  }
}

}  // namespace twinfer::engine
