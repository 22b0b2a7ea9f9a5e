#pragma once

#include <vector>

#include "engine/core/allocator.h"
#include "engine/core/locks.h"

namespace twinfer::engine {

/// Allocates what no plan can foresee: the temporaries of reference implementations, and tensors
/// that pass between segments. It keeps what the last run freed, so a repeated run asks for no
/// more. Make it with std::make_shared. Safe from any thread.
class CachingAllocator final : public Allocator {
 public:
  explicit CachingAllocator(Allocator& source) : source_(source) {}

  Buffer allocate(size_t bytes) override;
  void count(size_t bytes) override;
  void stop_counting(size_t bytes) noexcept override { source_.stop_counting(bytes); }

  /// Marks the start of a run.
  [[nodiscard]] uint64_t now();
  /// Frees what has lain idle since before then.
  void trim(uint64_t start);
  [[nodiscard]] size_t idle_bytes();

 private:
  struct Idle {
    Buffer buffer;
    size_t bytes;
    uint64_t since;
  };

  /// Buffers that lie idle are no reason to fail: if `take` does, they are freed for a second try.
  void making_room(FunctionRef<void()> take);
  void take_back(size_t size_class, Buffer buffer, size_t bytes) noexcept;

  Allocator& source_;
  Mutex mutex_;
  std::vector<std::vector<Idle>> idle_;  // By size class, oldest first.
  uint64_t clock_ = 0;
};

}  // namespace twinfer::engine
