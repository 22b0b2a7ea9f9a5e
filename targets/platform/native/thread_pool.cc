#include "targets/platform/native/thread_pool.h"

#include <algorithm>
#include <chrono>

#include "targets/platform/native/ieee_mode.h"

namespace twinfer::engine {
namespace {

/// Waking a sleeper takes about this long, so spinning for longer could only waste a core.
constexpr std::chrono::microseconds kLongestSpin{200};
constexpr int kSpinsBetweenYields = 64;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace

bool spin_briefly(FunctionRef<bool()> is_ready) {
  if (is_ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kLongestSpin;
  do {
    for (int spin = 0; spin < kSpinsBetweenYields; ++spin) {
      if (is_ready()) return true;
      relax();
    }
    // With more threads than cores, the one that is waited for may need this core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

void ThreadPool::Signal::wait(FunctionRef<bool()> is_ready) {
  if (spin_briefly(is_ready)) return;
  std::unique_lock lock(mutex_);
  ++sleepers_;
  condition_.wait(lock, is_ready);
  --sleepers_;
}

void ThreadPool::Signal::notify() {
  if (sleepers_ == 0) return;
  const std::lock_guard lock(mutex_);
  condition_.notify_all();
}

ThreadPool::~ThreadPool() {
  for (const auto& worker : workers_) {
    Loop::stop(*worker);
    worker->thread.join();
  }
}

void ThreadPool::parallel_for(size_t threads, size_t count, Task task) {
  const std::unique_lock lock(busy_, std::try_to_lock);
  if (!lock || threads < 2 || count < 2) {
    for (size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  const size_t wanted = std::min(threads, count) - 1;
  grow_to(wanted);
  loop_.run(std::span(workers_).first(std::min(wanted, workers_.size())), count, task);
}

void ThreadPool::grow_to(size_t workers) {
  workers_.reserve(workers);
  while (workers_.size() < workers) {
    auto worker = std::make_unique<Worker>();
    try {
      worker->thread =
          std::thread(&ThreadPool::serve, this, std::ref(*worker), workers_.size() + 1);
    } catch (const std::system_error&) {
      return;  // The system allows no more threads. Fewer give the same bits.
    }
    workers_.push_back(std::move(worker));
  }
}

void ThreadPool::serve(Worker& worker, size_t thread) {
  const IeeeMode mode;
  loop_.serve(worker, thread);
}

}  // namespace twinfer::engine
