#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace twinfer::engine {

/// Shared, uninitialised memory. It keeps its allocator alive.
using Buffer = std::shared_ptr<std::byte>;

/// The source of all tensor memory, which it counts. Make it with std::make_shared.
class Allocator : public std::enable_shared_from_this<Allocator> {
 public:
  /// A cache line, and the widest vector.
  static constexpr size_t kAlignment = 64;

  virtual ~Allocator() = default;

  /// Throws if memory or time has run out. Never null, even for no bytes.
  virtual Buffer allocate(size_t bytes);

  /// Counts memory that is held elsewhere against the limit, if there is one. See CountedBytes.
  virtual void count(size_t /*bytes*/) {}
  virtual void stop_counting(size_t /*bytes*/) noexcept {}

  [[nodiscard]] size_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] size_t allocations() const { return allocations_; }

  /// What a loaded model's weights take beyond their size without Winograd, for a limit's errors.
  size_t winograd_bytes = 0;
  /// True once its limit has had no room for something.
  std::atomic<bool> has_refused = false;

 private:
  std::atomic<size_t> live_bytes_ = 0;
  std::atomic<size_t> allocations_ = 0;
};

/// Memory in ordinary containers that grows with a model or its data. While this lives, that
/// counts against an allocator's limit.
class CountedBytes {
 public:
  explicit CountedBytes(Allocator& allocator, size_t bytes = 0);
  CountedBytes(const CountedBytes&) = delete;
  CountedBytes& operator=(const CountedBytes&) = delete;
  ~CountedBytes() { allocator_->stop_counting(bytes_); }

  /// Call it before taking the memory. Throws if the limit has no room.
  void add(size_t bytes);

 private:
  std::shared_ptr<Allocator> allocator_;
  size_t bytes_ = 0;
};

}  // namespace twinfer::engine
