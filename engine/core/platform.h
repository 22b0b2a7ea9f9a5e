// What the engine needs from the machine. targets/platform/ implements it.
#pragma once

#include <memory>
#include <string>

#include "engine/core/byte_source.h"
#include "engine/core/function_ref.h"

namespace twinfer::engine {

/// One piece of a parallel loop. `thread` is below the loop's thread count. It must not throw.
using Task = FunctionRef<void(size_t index, size_t thread)>;

/// The most threads that a run may have.
inline constexpr size_t kMostThreads = 256;

class Platform {
 public:
  virtual ~Platform() = default;

  /// How many threads a run gets when the user asks for `requested`, or for the default with zero.
  [[nodiscard]] virtual size_t grant_threads(size_t requested) const = 0;
  /// Runs tasks `0..count` on at most `threads` threads, the caller's among them, and waits.
  virtual void parallel_for(size_t threads, size_t count, Task task) = 0;

  /// Runs `work` with rounding to nearest and subnormals kept, whatever the host program has set.
  virtual void with_ieee_mode(FunctionRef<void()> work) const = 0;

  /// Throws ErrorCode::io. So does a read, once the file has changed.
  [[nodiscard]] virtual ByteSource open_file(const std::string& path) const = 0;

  /// Runs `work` on a new thread, which the result joins when it is destroyed. Null where there are
  /// no threads.
  [[nodiscard]] virtual std::shared_ptr<void> start_thread(std::function<void()> work) const = 0;
  /// Polls for about as long as sleeping and waking would take. False if that was not enough.
  [[nodiscard]] virtual bool spin_until(FunctionRef<bool()> is_ready) const = 0;
  /// Tells the calling thread from the others.
  [[nodiscard]] virtual uint64_t thread_id() const = 0;

  /// Bits that differ from call to call, and from process to process.
  [[nodiscard]] virtual uint64_t entropy() const = 0;

  /// A steady clock.
  [[nodiscard]] virtual double milliseconds() const = 0;
};

}  // namespace twinfer::engine
