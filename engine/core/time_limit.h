// How a caller's time limit reaches the inside of a long node.
#pragma once

#include "engine/core/function_ref.h"
#include "engine/core/platform.h"

namespace twinfer::engine {

class Deadline {
 public:
  /// So many milliseconds from now. Zero never comes.
  Deadline(const Platform& platform, int64_t milliseconds);

  /// Throws once it has passed.
  void check() const;

 private:
  friend class TimedScope;

  const Platform& platform_;
  int64_t milliseconds_;
  double end_ = 0;
};

/// While it lives, `count_work` keeps this thread to a deadline, or with null to none. That saves
/// passing one through every operator and layer.
class TimedScope {
 public:
  explicit TimedScope(const Deadline* deadline);
  TimedScope(const TimedScope&) = delete;
  TimedScope& operator=(const TimedScope&) = delete;
  ~TimedScope();

  [[nodiscard]] static bool is_active();

 private:
  const Deadline* outer_;
};

/// Counts multiply-adds, or work like them, and now and then throws if the time limit has passed.
/// Call it in any loop whose work can be far greater than the size of its operands.
void count_work(uint64_t operations);

/// Runs `work` on this thread, and gives the operations that it counted. It is stopped before they
/// pass `most`.
uint64_t operations_of(uint64_t most, FunctionRef<void()> work);

}  // namespace twinfer::engine
