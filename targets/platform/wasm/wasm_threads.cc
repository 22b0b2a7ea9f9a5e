#include "targets/platform/wasm/wasm_threads.h"

#include <emscripten.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "targets/platform/shared_loop.h"

namespace twinfer::engine {
namespace {

/// About 200 µs, which is as long as waking a sleeper can take. A helper has no clock.
constexpr int kLongestSpin = 300'000;
constexpr size_t kStackBytes = size_t{256} * 1024;

/// Node 20's baseline compiler overwrites a local of the function that holds this instruction. So
/// it has one to itself, behind a pointer, which wasm-opt cannot inline.
void (*const volatile sleep_while_set)(int*, int64_t) = [](int* flag, int64_t nanoseconds) {
  __builtin_wasm_memory_atomic_wait32(flag, 1, nanoseconds);
};

/// A condition that a thread first spins on, and then sleeps on.
class Signal {
 public:
  template <class IsReady>
  void wait(const IsReady& is_ready) {
    if (spin(is_ready)) return;
    while (!is_ready()) sleep(is_ready, -1);
  }

  void notify() {
    if (__atomic_load_n(&is_asleep_, __ATOMIC_SEQ_CST) == 0) return;
    __atomic_store_n(&is_asleep_, 0, __ATOMIC_SEQ_CST);
    __builtin_wasm_memory_atomic_notify(&is_asleep_, 1);
  }

 protected:
  template <class IsReady>
  static bool spin(const IsReady& is_ready) {
    for (int turn = 0; turn < kLongestSpin; ++turn) {
      if (is_ready()) return true;
    }
    return false;
  }

  template <class IsReady>
  void sleep(const IsReady& is_ready, int64_t nanoseconds) {
    __atomic_store_n(&is_asleep_, 1, __ATOMIC_SEQ_CST);
    if (!is_ready()) sleep_while_set(&is_asleep_, nanoseconds);
  }

 private:
  int is_asleep_ = 0;
};

/// What the caller waits on for a helper's last task. If the helper is lost, that task can neither
/// end nor be done again, so the caller traps, and JavaScript gives up the whole engine.
class TaskSignal : public Signal {
 public:
  template <class IsReady>
  void wait(const IsReady& is_ready) {
    if (spin(is_ready)) return;
    // A helper that traps says so. One that is killed cannot, and the caller hears no event while
    // it waits. But tasks are alike in length, so that helper is far later than any live one would
    // be.
    double last = emscripten_get_now();
    double patience = kLeastPatienceMs + kPatienceForOwnTime * (last - loop_start);
    while (!is_ready()) {
      if (has_lost_helper || patience < 0) __builtin_trap();
      if (may_sleep) sleep(is_ready, int64_t{kNapMs} * 1'000'000);
      // A longer gap means that this thread was suspended, and so perhaps the helper too.
      const double now = emscripten_get_now();
      patience -= std::min<double>(now - std::exchange(last, now), kNapMs);
    }
  }

  double loop_start = 0;
  bool may_sleep = true;
  std::atomic<bool> has_lost_helper = false;

 private:
  static constexpr int kNapMs = 50;
  static constexpr double kLeastPatienceMs = 3000;
  static constexpr double kPatienceForOwnTime = 20;
};

using Loop = SharedLoop<Signal, TaskSignal>;

struct Helper : Loop::Helper {
  size_t thread;
  alignas(64) std::array<std::byte, kStackBytes> stack;
};

/// The helpers last as long as the instance's memory does.
struct HelperThreads {
  Loop loop;
  std::array<Helper*, kMostThreads - 1> helpers{};
  size_t size = 0;
  bool is_busy = false;
};

constinit HelperThreads helper_threads;

[[gnu::noinline]] void serve(Helper& helper) { helper_threads.loop.serve(helper, helper.thread); }

}  // namespace

void share_with_helpers(size_t threads, size_t count, Task task) {
  // A task may have a loop of its own, which it runs alone.
  if (helper_threads.is_busy || threads < 2 || count < 2) {
    for (size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  helper_threads.is_busy = true;
  const size_t helpers = std::min({threads - 1, count - 1, helper_threads.size});
  if (helpers > 0) helper_threads.loop.finished().loop_start = emscripten_get_now();
  helper_threads.loop.run(std::span(helper_threads.helpers).first(helpers), count, task);
  helper_threads.is_busy = false;
}

}  // namespace twinfer::engine

using twinfer::engine::Helper;
using twinfer::engine::helper_threads;

void* twinfer_add_helper(bool caller_may_sleep) {
  auto* helper =
      helper_threads.size < helper_threads.helpers.size() ? new (std::nothrow) Helper : nullptr;
  if (helper == nullptr) return nullptr;
  helper_threads.loop.finished().may_sleep = caller_may_sleep;
  helper_threads.helpers[helper_threads.size++] = helper;
  helper->thread = helper_threads.size;
  return helper;
}

void twinfer_lose_helper() { helper_threads.loop.finished().has_lost_helper = true; }

void twinfer_help(void* helper) {
  // Every instance begins on the first one's stack, so this function must have no frame.
  auto& own = *static_cast<Helper*>(helper);
  asm volatile(
      ".globaltype __stack_pointer, i32\n"
      "local.get %0\n"
      "global.set __stack_pointer" ::"r"(own.stack.data() + own.stack.size())
      : "memory");
  twinfer::engine::serve(own);
}
