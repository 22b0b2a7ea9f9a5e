#include "engine/core/locks.h"

#include <chrono>
#include <memory>
#include <thread>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

/// Written only while the child has one thread.
uint32_t forks = 0;

/// In milliseconds. A thread records its fork count just after it takes the lock. If none appears
/// in this time, the owner was a thread of the parent process.
constexpr int kLongestUnsignedLock = 200;

}  // namespace

uint32_t fork_count() { return forks; }

void count_fork() { ++forks; }

Mutex::Lock Mutex::lock() {
  Lock lock(mutex_, std::defer_lock);
  for (int tries = 0; last_locked_in_.load(std::memory_order_relaxed) != forks; ++tries) {
    if (lock.try_lock()) {
      last_locked_in_ = forks;
      return lock;
    }
    if (tries == kLongestUnsignedLock) {
      fail(ErrorCode::closed, {"another thread was using this object when the process forked"});
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  lock.lock();
  return lock;
}

Condition::~Condition() { own().~condition_variable(); }

std::condition_variable& Condition::own() {
  if (made_in_ != forks) std::construct_at(&condition_);
  made_in_ = forks;
  return condition_;
}

void Condition::wait(Mutex::Lock& lock, FunctionRef<bool()> is_ready) {
  own().wait(lock, is_ready);
}

bool Condition::wait_for(Mutex::Lock& lock, double milliseconds, FunctionRef<bool()> is_ready) {
  return own().wait_for(lock, std::chrono::duration<double, std::milli>(milliseconds), is_ready);
}

}  // namespace twinfer::engine
