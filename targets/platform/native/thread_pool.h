#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "targets/platform/shared_loop.h"

namespace twinfer::engine {

/// Polls for about as long as sleeping and waking would take. False if that was not enough.
bool spin_briefly(FunctionRef<bool()> is_ready);

/// Helps one caller at a time with a loop. Workers start when they are first needed. They spin
/// briefly between loops, because a run's next loop is usually microseconds away, and then sleep.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// A caller that finds the pool busy runs its loop alone.
  void parallel_for(size_t threads, size_t count, Task task);

 private:
  /// A condition that threads first spin on, and then sleep on.
  class Signal {
   public:
    void wait(FunctionRef<bool()> is_ready);
    /// Call it after making the condition true.
    void notify();

   private:
    std::mutex mutex_;
    std::condition_variable condition_;
    std::atomic<size_t> sleepers_ = 0;
  };

  using Loop = SharedLoop<Signal>;

  struct Worker : Loop::Helper {
    std::thread thread;
  };

  void grow_to(size_t workers);
  void serve(Worker& worker, size_t thread);

  Loop loop_;
  std::mutex busy_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace twinfer::engine
