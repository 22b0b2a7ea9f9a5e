// The limits on memory and time that a caller may set, for a model that it does not trust.
#pragma once

#include "engine/core/allocator.h"
#include "engine/core/platform.h"

namespace twinfer::engine {

/// An allocator that keeps what is alive of its buffers within `limit` bytes. For a limit of zero,
/// it is the source itself.
std::shared_ptr<Allocator> with_memory_limit(std::shared_ptr<Allocator> source, size_t limit);

class Deadline {
 public:
  /// So many milliseconds from now. Zero never comes.
  Deadline(const Platform& platform, int64_t milliseconds);

  void restart();
  /// Throws once it has passed.
  void check() const;

 private:
  const Platform& platform_;
  int64_t milliseconds_;
  double end_ = 0;
};

/// For the graph of a model that is loading. Each costly step of that reads or folds a constant,
/// and so asks for memory: this is where its time runs out.
class TimedAllocator final : public Allocator {
 public:
  TimedAllocator(std::shared_ptr<Allocator> source, const Deadline& end)
      : deadline(end), source_(std::move(source)) {}

  Buffer allocate(size_t bytes) override;

  Deadline deadline;

 private:
  std::shared_ptr<Allocator> source_;
};

}  // namespace twinfer::engine
