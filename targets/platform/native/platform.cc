// The platform of native code, on any operating system.

#include <chrono>
#include <system_error>

#include "engine/api/access.h"
#include "engine/api/twinfer.h"
#include "engine/core/locks.h"
#include "targets/platform/instruction_set_choice.h"
#include "targets/platform/native/cores.h"
#include "targets/platform/native/files.h"
#include "targets/platform/native/ieee_mode.h"
#include "targets/platform/native/system.h"
#include "targets/platform/native/thread_pool.h"

namespace twinfer {
namespace engine {
namespace {

/// A thread that is joined when it is destroyed, unless that is in the child of a fork.
class OwnThread {
 public:
  explicit OwnThread(std::function<void()> work) : thread_(std::move(work)) {}
  OwnThread(const OwnThread&) = delete;
  OwnThread& operator=(const OwnThread&) = delete;
  ~OwnThread() {
    if (started_in_ != fork_count()) return;
    thread_.join();
    thread_.~thread();
  }

 private:
  union {
    std::thread thread_;
  };
  uint32_t started_in_ = fork_count();
};

class NativePlatform final : public Platform {
 public:
  NativePlatform() {
    [[maybe_unused]] static const bool once = (call_after_forks(count_fork), true);
  }
  ~NativePlatform() override {
    if (Pool* pool = pool_; pool && pool->made_in == fork_count()) delete pool;
  }

  [[nodiscard]] size_t grant_threads(size_t requested) const override {
    return requested > 0 ? requested : std::min(available_cores(), kMostThreads);
  }

  void parallel_for(size_t threads, size_t count, Task task) override {
    // The child of a fork has none of its parent's threads. It abandons that pool for its own.
    Pool* pool = pool_;
    while (!pool || pool->made_in != fork_count()) {
      auto fresh = std::make_unique<Pool>();
      if (pool_.compare_exchange_strong(pool, fresh.get())) pool = fresh.release();
    }
    pool->threads.parallel_for(threads, count, task);
  }

  void with_ieee_mode(FunctionRef<void()> work) const override {
    const IeeeMode mode;
    work();
  }

  [[nodiscard]] ByteSource open_file(const std::string& path) const override {
    return open_native_file(path);
  }

  [[nodiscard]] std::shared_ptr<void> start_thread(std::function<void()> work) const override try {
    return std::make_shared<OwnThread>(std::move(work));
  } catch (const std::system_error&) {
    return nullptr;
  }

  [[nodiscard]] bool spin_until(FunctionRef<bool()> is_ready) const override {
    return spin_briefly(is_ready);
  }

  [[nodiscard]] uint64_t thread_id() const override {
    return std::hash<std::thread::id>()(std::this_thread::get_id());
  }

  [[nodiscard]] uint64_t entropy() const override { return system_entropy(); }

  [[nodiscard]] double milliseconds() const override {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
  }

 private:
  struct Pool {
    ThreadPool threads;
    uint32_t made_in = fork_count();
  };

  std::atomic<Pool*> pool_ = nullptr;
};

}  // namespace
}  // namespace engine

Runtime::Runtime()
    : state_(std::make_shared<engine::RuntimeState>(std::make_unique<engine::NativePlatform>(),
                                                    engine::choose_instruction_sets())) {}

}  // namespace twinfer
