// What only the native platform has: threads, and a floating-point mode that the host can change.
#include <gtest/gtest.h>

#include <cfenv>
#include <cfloat>

#include "targets/platform/native/thread_pool.h"
#include "tests/engine/support/running.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace twinfer::test {
namespace {

using engine::ThreadPool;

/// Makes this thread flush subnormals, as -ffast-math does, and round upwards.
class HostMode {
 public:
  HostMode() {
    std::fegetenv(&saved_);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#else
    uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    asm volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
  }
  HostMode(const HostMode&) = delete;
  HostMode& operator=(const HostMode&) = delete;
  ~HostMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

bool flushes() {
  const volatile float smallest = FLT_MIN;
  const volatile float half = smallest / 2;
  return half == 0;
}

bool rounds_upwards() {
  const volatile float one = 1;
  const volatile float sum = one + 0x1p-30F;
  return sum > 1;
}

TEST(HostMode, ChangesNoBitAndIsRestored) {
  Model m;
  const Name tiny = m.input(Array::random({199, 301}, 0, -FLT_MIN, FLT_MIN));
  m.output(m.op("Mul", {tiny, m.scalar(0.3F)}));
  m.output(m.op("Div", {m.weights({99}, 0, FLT_MIN), m.scalar(3)}));  // Folded at load.
  const Name conv = m.op("Conv", {m.input({1, 32, 6, 6}), m.weights({32, 32, 3, 3})});
  m.output(m.op("Mul", {conv, m.scalar(0.3F)}));  // Its weights are transformed at load.

  for (const char* backend : {"cpu", "reference"}) {
    const SessionOptions options{.threads = 3, .backend = backend};
    const std::vector<Array> expected = run(m, options);
    const HostMode mode;
    ASSERT_TRUE(flushes() && rounds_upwards());
    // A new runtime, so that its workers start in the host's mode.
    const Session session = Runtime().load_bytes(m.bytes(), options);
    EXPECT_TRUE(flushes() && rounds_upwards());
    EXPECT_EQ(run(session, m.feeds()), expected) << backend;
    EXPECT_TRUE(flushes() && rounds_upwards());
  }
}

TEST(HostMode, IsRestoredAfterAnError) {
  Model failing;
  failing.output(failing.op("Gather", {failing.input({3}), failing.input(Array::integers({7}))}));
  Model invalid;
  invalid.output(invalid.op("Add", {invalid.input({3}), invalid.input({4})}));
  const Session session = load(failing);

  const HostMode mode;
  EXPECT_THROW(run(session, failing.feeds()), Error);
  EXPECT_TRUE(flushes() && rounds_upwards());
  EXPECT_THROW(load(invalid), Error);
  EXPECT_TRUE(flushes() && rounds_upwards());
}

/// Runs `task` once on each of `threads` threads: no task ends until all have begun.
void on_every_thread(ThreadPool& pool, size_t threads, engine::Task task) {
  std::atomic<size_t> begun = 0;
  pool.parallel_for(threads, threads, [&](size_t index, size_t thread) {
    ++begun;
    while (begun < threads) std::this_thread::yield();
    task(index, thread);
  });
}

TEST(HostMode, DoesNotReachWorkers) {
  const HostMode mode;
  ThreadPool pool;
  std::array<int, 3> is_changed{-1, -1, -1};
  on_every_thread(pool, 3, [&](size_t /*index*/, size_t thread) {
    is_changed.at(thread) = flushes() || rounds_upwards();
  });
  EXPECT_EQ(is_changed, (std::array{1, 0, 0}));
}

/// True if each task ran once, on a thread below the count that no other task held at the time.
bool runs_each_task_once(ThreadPool& pool, size_t threads, size_t count) {
  std::vector<int> runs(count);
  std::vector<std::atomic<bool>> is_held(threads);
  std::atomic<bool> is_right = true;
  pool.parallel_for(threads, count, [&](size_t index, size_t thread) {
    if (index >= count || thread >= threads || is_held[thread].exchange(true)) {
      is_right = false;
      return;
    }
    ++runs[index];
    is_held[thread] = false;
  });
  return is_right && runs == std::vector(count, 1);
}

TEST(ThreadPool, RunsEachTaskOnce) {
  ThreadPool pool;
  for (int round = 0; round < 20; ++round) {
    for (const size_t threads : {1, 5, 2, 3}) {
      for (const size_t count : {0, 1, 2, 3, 7, 1000}) {
        ASSERT_TRUE(runs_each_task_once(pool, threads, count)) << threads << " threads, " << count;
      }
    }
  }
}

TEST(ThreadPool, ServesSeveralCallersAtOnce) {
  ThreadPool pool;
  std::atomic<int> passed = 0;
  const auto call = [&] {
    for (int round = 0; round < 100; ++round) passed += runs_each_task_once(pool, 3, 50) ? 1 : 0;
  };
  std::thread other(call);
  call();
  other.join();
  EXPECT_EQ(passed, 200);
}

TEST(ThreadPool, WakesWorkersThatSleepAndWaitsForThem) {
  ThreadPool pool;
  for (int round = 0; round < 3; ++round) {
    std::array<int, 3> runs{};
    on_every_thread(pool, 3, [&](size_t /*index*/, size_t thread) {
      // Longer than any thread spins, so that the caller sleeps too.
      if (thread > 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      ++runs.at(thread);
    });
    EXPECT_EQ(runs, (std::array{1, 1, 1}));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace
}  // namespace twinfer::test
