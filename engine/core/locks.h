#pragma once

// Locks that cannot hang the child of a fork(), which inherits them but none of their threads.

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "engine/core/function_ref.h"

namespace twinfer::engine {

/// How many forks lie between the first process and this one.
uint32_t fork_count();
/// For the platform to call in each child.
void count_fork();

class Mutex {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// Throws ErrorCode::closed if a thread of the parent process had it locked at the fork.
  [[nodiscard]] Lock lock();

 private:
  std::mutex mutex_;
  std::atomic<uint32_t> last_locked_in_ = fork_count();
};

/// Every call needs the lock of one Mutex held.
class Condition {
 public:
  Condition() : condition_() {}
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition();

  void notify_one() { own().notify_one(); }
  void notify_all() { own().notify_all(); }
  void wait(Mutex::Lock& lock, FunctionRef<bool()> is_ready);
  /// False if the time ran out first.
  bool wait_for(Mutex::Lock& lock, double milliseconds, FunctionRef<bool()> is_ready);

 private:
  /// A condition variable inherited through fork() still counts the parent's waiters, and would
  /// wait for them. So the child's first call replaces it.
  std::condition_variable& own();

  union {
    std::condition_variable condition_;
  };
  uint32_t made_in_ = fork_count();
};

}  // namespace twinfer::engine
