// What every tuned layer runs on: the chosen kernels, and the threads.
#pragma once

#include "engine/backends/backend.h"
#include "engine/backends/cpu/kernel_table.h"

namespace twinfer::engine {

/// How work is shared never changes a bit, since no sum is ever split.
class Cpu {
 public:
  Cpu(const KernelTable& kernels, GraphContext& context)
      : kernels_(&kernels), context_(&context), threads_(context.config.threads) {}

  [[nodiscard]] const KernelTable& kernels() const { return *kernels_; }
  [[nodiscard]] GraphContext& context() const { return *context_; }
  [[nodiscard]] size_t threads() const { return threads_; }

  /// With only as many threads as pay for themselves on this many multiply-adds, or their like.
  [[nodiscard]] Cpu for_work(uint64_t operations) const;
  [[nodiscard]] Cpu alone() const { return for_work(0); }

  void for_each(size_t count, Task task) const;
  /// Shares `0..count` out in a few ranges for each thread.
  void for_ranges(size_t count, FunctionRef<void(size_t begin, size_t end)> visit) const;

 private:
  const KernelTable* kernels_;
  GraphContext* context_;
  size_t threads_;
};

/// Moving an element through memory takes about as long as this many multiply-adds.
inline constexpr uint64_t kOperationsPerElement = 16;

/// Lays buffers out one after another. Without memory, it only adds up their sizes.
class Scratch {
 public:
  explicit Scratch(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(uint64_t count) {
    return reinterpret_cast<T*>(take_bytes(count * sizeof(T)));
  }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  std::byte* take_bytes(uint64_t bytes);

  std::byte* memory_;
  size_t bytes_ = 0;
};

}  // namespace twinfer::engine
