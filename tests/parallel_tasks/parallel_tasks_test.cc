// Holds the cpu backend to the rules for a parallel task. In wasm the engine is compiled once for
// one thread and for many, so a task that broke one would race there, and only now and then.
#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <thread>
#include <utility>

#include "engine/api/twinfer.h"
#include "targets/platform/native/thread_pool.h"

namespace {

using twinfer::engine::Task;
using twinfer::engine::ThreadPool;

bool is_in_task = false;
size_t loops = 0;
const char* broken_rule = nullptr;

void forbid(const char* what) {
  if (is_in_task) broken_rule = what;
}

}  // namespace

/// Defines a wrapper that forbids a task to call `symbol`.
#define FORBID(Result, symbol, parameters, arguments, what)                     \
  extern "C" Result __real_##symbol parameters;                                 \
  extern "C" Result __wrap_##symbol parameters { /* NOLINT(bugprone-macro-*) */ \
    forbid(what);                                                               \
    return __real_##symbol arguments;                                           \
  }

// NOLINTBEGIN(bugprone-macro-parentheses)
FORBID(void*, _Znwm, (size_t bytes), (bytes), "allocates")
FORBID(void*, _ZnwmRKSt9nothrow_t, (size_t bytes, const void* tag), (bytes, tag), "allocates")
FORBID(void*, __cxa_allocate_exception, (size_t bytes), (bytes), "throws")
FORBID(int, __cxa_guard_acquire, (void* guard), (guard), "initializes a static")
#ifdef __SANITIZE_THREAD__
// Only ThreadSanitizer makes calls of these, as when a shared_ptr is copied.
FORBID(int, __tsan_atomic32_fetch_add, (int* at, int n, int order), (at, n, order),
       "counts atomically")
FORBID(long, __tsan_atomic64_fetch_add, (long* at, long n, int order), (at, n, order),
       "counts atomically")
#endif
// NOLINTEND(bugprone-macro-parentheses)

/// In place of ThreadPool::parallel_for: runs the tasks in turn, and watches them.
void watch_tasks(ThreadPool* pool, size_t threads, size_t count, Task task) asm(
    "__wrap__ZN7twinfer6engine10ThreadPool12parallel_forEmmNS0_11FunctionRefIFvmmEEE");

void watch_tasks(ThreadPool* /*pool*/, size_t threads, size_t count, Task task) {
  ++loops;
  const bool was_in_task = std::exchange(is_in_task, true);
  for (size_t index = 0; index < count; ++index) task(index, index % threads);
  is_in_task = was_in_task;
}

namespace twinfer {
namespace {

std::string rule_broken_by(Task task) {
  watch_tasks(nullptr, 1, 1, task);
  return broken_rule ? std::exchange(broken_rule, nullptr) : "none";
}

TEST(ParallelTasks, AreWatched) {
  // The standard library counts atomically only once there has been a second thread.
  std::thread([] {}).join();
  std::shared_ptr<int> shared;
  EXPECT_EQ(rule_broken_by([&](size_t, size_t) { shared = std::make_shared<int>(); }), "allocates");
  EXPECT_EQ(rule_broken_by([&](size_t, size_t) {
              static const std::thread::id first = std::this_thread::get_id();
              *shared = first == std::thread::id();
            }),
            "initializes a static");
#ifdef __SANITIZE_THREAD__
  std::shared_ptr<int> copy;
  EXPECT_EQ(rule_broken_by([&](size_t, size_t) { copy = shared; }), "counts atomically");
#endif
}

/// Zeros, with a batch so large that even a small layer is shared between threads.
Bindings large_inputs(const Session& session) {
  Bindings bindings = session.create_bindings();
  for (const TensorDescription& input : session.inputs()) {
    std::vector<int64_t> shape;
    for (const auto& [size, name] : input.shape.value_or(std::vector<Dimension>()))
      shape.push_back(size.value_or(name == "batch" ? 128 : 9));
    static_cast<void>(bindings.allocate(input.name, shape));
  }
  return bindings;
}

TEST(ParallelTasks, KeepTheRulesInEveryCase) {
  std::thread([] {}).join();
  const Runtime runtime;
  loops = 0;
  for (const auto& folder : std::filesystem::directory_iterator("build/cases/single")) {
    if (folder.path().filename().string().starts_with("onnx.")) continue;
    const Session session = runtime.load_file(folder.path() / "model.onnx", {.threads = 3});
    try {
      Bindings bindings = large_inputs(session);
      session.run(bindings);
    } catch (const Error& error) {
      // Made-up inputs do not suit every case.
      ASSERT_EQ(error.code(), ErrorCode::invalid_input) << folder.path() << error.what();
    }
    EXPECT_EQ(std::exchange(broken_rule, nullptr), nullptr) << folder.path();
  }
  EXPECT_GT(loops, 500U);
}

}  // namespace
}  // namespace twinfer
