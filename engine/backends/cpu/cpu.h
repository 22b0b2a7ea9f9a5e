// What every tuned layer runs on: the chosen kernels, and the threads.
#pragma once

#include "engine/backends/backend.h"
#include "engine/backends/cpu/kernels/decoder_kernel_table.h"
#include "engine/backends/cpu/kernels/half_kernel_table.h"
#include "engine/backends/cpu/kernels/quantized_kernel_table.h"

namespace twinfer::engine {

/// How work is shared never changes a bit, since no sum is ever split.
class Cpu {
 public:
  Cpu(const InstructionSet& set, const KernelTable& kernels, GraphContext& context)
      : set_(&set), kernels_(&kernels), context_(&context), threads_(context.threads()) {}

  [[nodiscard]] const KernelTable& kernels() const { return *kernels_; }
  [[nodiscard]] const QuantizedKernels& quantized() const { return *set_->quantized; }
  [[nodiscard]] const IntegerProducts& products() const { return *set_->products; }
  [[nodiscard]] const DecoderKernels& decoder() const { return *set_->decoder; }
  [[nodiscard]] const NibbleProducts& nibbles() const { return *set_->nibbles; }
  [[nodiscard]] const HalfKernels& half() const { return *set_->half; }
  [[nodiscard]] bool fuses() const { return kernels_ == set_->fused; }
  [[nodiscard]] GraphContext& context() const { return *context_; }
  [[nodiscard]] size_t threads() const { return threads_; }

  /// A copy with fewer threads, if so many multiply-adds are too few to be worth them all.
  [[nodiscard]] Cpu for_work(uint64_t operations) const;
  /// The same, with no more threads than there are tasks.
  [[nodiscard]] Cpu for_tasks(uint64_t operations, size_t tasks) const;
  [[nodiscard]] Cpu alone() const { return for_work(0); }

  /// Under a time limit it may throw between tasks, unless it is itself within a parallel one.
  void for_each(size_t count, Task task) const;
  /// Shares `0..count` out in a few ranges for each thread.
  void for_ranges(size_t count, FunctionRef<void(size_t begin, size_t end)> visit) const;
  /// The same, for light work on each of `count` elements.
  void for_elements(size_t count, FunctionRef<void(size_t begin, size_t end)> visit) const;
  /// Visits each row that starts at `axis`, for work that passes over it twice.
  void for_rows(const TensorView& tensor, size_t axis,
                FunctionRef<void(size_t row, size_t length)> visit) const;

 private:
  void for_each_in_time(size_t count, Task task) const;

  const InstructionSet* set_;
  const KernelTable* kernels_;
  GraphContext* context_;
  size_t threads_;
  uint64_t operations_ = 0;  // Of its next loop.
};

/// Moving an element through memory takes about as long as this many multiply-adds.
inline constexpr uint64_t kOperationsPerElement = 16;
/// In a depthwise convolution each multiply-add needs a load of its own, and takes this many times
/// longer.
inline constexpr uint64_t kOperationsPerTap = 3;
/// With this many tasks for each thread, a slow thread keeps the others waiting only briefly.
inline constexpr size_t kTasksPerThread = 4;
inline constexpr size_t kCacheLine = 64;

/// Divides scratch memory into buffers, one after another. Given no memory, it only adds up their
/// sizes.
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
