#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/core/platform.h"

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

  /// The caller offers each loop, and withdraws an offer that is not taken by the end. So it never
  /// waits for a worker that is asleep, or that the system has not scheduled.
  enum class State { idle, offered, working, stopping };

  struct alignas(64) Worker {
    std::atomic<State> state = State::idle;
    std::atomic<size_t> offers = 0;
    Signal offer;
    std::thread thread;
  };

  void grow_to(size_t workers);
  void serve(Worker& worker, size_t thread);
  void take_tasks(size_t thread);

  std::mutex busy_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Signal finished_;
  const Task* task_ = nullptr;
  size_t count_ = 0;
  alignas(64) std::atomic<size_t> next_ = 0;
};

}  // namespace twinfer::engine
