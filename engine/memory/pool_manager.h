#pragma once

#include <span>

#include "engine/core/allocator.h"
#include "engine/memory/object_pool.h"

namespace twinfer::engine {

/// Lends working memory to runs. A pool keeps its largest sizes, so a repeated run allocates none.
class PoolManager {
  struct Blob {
    Buffer buffer;
    size_t bytes = 0;
  };
  using Pool = std::vector<Blob>;

 public:
  class Lease {
   public:
    explicit Lease(PoolManager& manager) : manager_(manager), pool_(manager.pools_) {}

    /// Makes each buffer at least this large. Their contents and addresses are not kept.
    void reserve(std::span<const size_t> sizes);
    [[nodiscard]] std::byte* buffer(size_t index) const { return (*pool_)[index].buffer.get(); }

   private:
    PoolManager& manager_;
    ObjectPool<Pool>::Lease pool_;
  };

  explicit PoolManager(Allocator& allocator) : allocator_(allocator) {}

  /// Of all its pools.
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  Allocator& allocator_;
  ObjectPool<Pool> pools_;
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace twinfer::engine
