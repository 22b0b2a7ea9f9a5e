#include "targets/platform/wasm_threads.h"

#include <algorithm>
#include <array>
#include <new>

#include "targets/platform/shared_loop.h"

namespace twinfer::engine {
namespace {

/// About 200 µs, which is as long as waking a sleeper can take. A helper has no clock.
constexpr int kLongestSpin = 300'000;
constexpr size_t kStackBytes = size_t{256} * 1024;

/// Node 20's baseline compiler overwrites a local of the function that holds this instruction. So
/// it has one to itself, behind a pointer, which wasm-opt cannot inline.
void (*const volatile sleep_while_set)(int*) = [](int* flag) {
  __builtin_wasm_memory_atomic_wait32(flag, 1, -1);
};

/// A condition that a thread first spins on, and then sleeps on.
class Signal {
 public:
  template <class IsReady>
  void wait(const IsReady& is_ready) {
    for (int spin = 0; spin < kLongestSpin; ++spin) {
      if (is_ready()) return;
    }
    while (!is_ready()) {
      if (!may_sleep_) continue;
      __atomic_store_n(&is_asleep_, 1, __ATOMIC_SEQ_CST);
      if (!is_ready()) sleep_while_set(&is_asleep_);
    }
  }

  void notify() {
    if (__atomic_load_n(&is_asleep_, __ATOMIC_SEQ_CST) == 0) return;
    __atomic_store_n(&is_asleep_, 0, __ATOMIC_SEQ_CST);
    __builtin_wasm_memory_atomic_notify(&is_asleep_, 1);
  }

  void allow_sleep(bool may_sleep) { may_sleep_ = may_sleep; }

 private:
  int is_asleep_ = 0;
  bool may_sleep_ = true;
};

using Loop = SharedLoop<Signal>;

struct Helper : Loop::Helper {
  size_t thread;
  alignas(64) std::array<std::byte, kStackBytes> stack;
};

/// The helpers last as long as the instance's memory does.
struct Crew {
  Loop loop;
  std::array<Helper*, kMostThreads - 1> helpers{};
  size_t size = 0;
  bool is_busy = false;
};

constinit Crew crew;

[[gnu::noinline]] void serve(Helper& helper) { crew.loop.serve(helper, helper.thread); }

}  // namespace

void share_with_helpers(size_t threads, size_t count, Task task) {
  // A task may have a loop of its own, which it runs alone.
  if (crew.is_busy || threads < 2 || count < 2) {
    for (size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  crew.is_busy = true;
  const size_t helpers = std::min({threads - 1, count - 1, crew.size});
  crew.loop.run(std::span(crew.helpers).first(helpers), count, task);
  crew.is_busy = false;
}

}  // namespace twinfer::engine

using twinfer::engine::crew;
using twinfer::engine::Helper;

void* twinfer_add_helper(bool caller_may_sleep) {
  auto* helper = crew.size < crew.helpers.size() ? new (std::nothrow) Helper : nullptr;
  if (helper == nullptr) return nullptr;
  crew.loop.finished().allow_sleep(caller_may_sleep);
  crew.helpers[crew.size++] = helper;
  helper->thread = crew.size;
  return helper;
}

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
