#include "engine/memory/pool_manager.h"

namespace twinfer::engine {

PoolManager::Lease::Lease(PoolManager& manager) : manager_(manager) {
  const std::lock_guard lock(manager_.mutex_);
  for (const auto& pool : manager_.pools_) {
    if (!pool_ && !pool->is_lent) pool_ = pool.get();
  }
  if (!pool_) pool_ = manager_.pools_.emplace_back(std::make_unique<Pool>()).get();
  pool_->is_lent = true;
}

PoolManager::Lease::~Lease() {
  const std::lock_guard lock(manager_.mutex_);
  pool_->is_lent = false;
}

std::byte* PoolManager::Lease::reserve(size_t bytes) {
  if (!pool_->buffer || pool_->bytes < bytes) {
    // The old buffer goes first, so that the two never add up.
    pool_->buffer.reset();
    pool_->buffer = manager_.allocator_.allocate(bytes);
    pool_->bytes = bytes;
  }
  return pool_->buffer.get();
}

}  // namespace twinfer::engine
