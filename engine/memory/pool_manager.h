#pragma once

#include <mutex>
#include <vector>

#include "engine/core/allocator.h"

namespace twinfer::engine {

/// Lends working memory to runs. Runs at the same time get different pools, and a pool keeps its
/// largest size, so a repeated run allocates nothing.
class PoolManager {
  struct Pool {
    Buffer buffer;
    size_t bytes = 0;
    bool is_lent = false;
  };

 public:
  class Lease {
   public:
    explicit Lease(PoolManager& manager);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// At least `bytes`, valid until the next call. The contents are not kept.
    std::byte* reserve(size_t bytes);

   private:
    PoolManager& manager_;
    Pool* pool_ = nullptr;
  };

  explicit PoolManager(Allocator& allocator) : allocator_(allocator) {}

 private:
  Allocator& allocator_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Pool>> pools_;
};

}  // namespace twinfer::engine
