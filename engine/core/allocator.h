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

  [[nodiscard]] size_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] size_t allocations() const { return allocations_; }

 private:
  std::atomic<size_t> live_bytes_ = 0;
  std::atomic<size_t> allocations_ = 0;
};

}  // namespace twinfer::engine
