// Usage: twinfer_runtime_bench memory|latency|throughput MODEL NAME=FILE.npy...
// Measures the runtime around the kernels, through the public API. Each run is on one thread.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <deque>
#include <future>

#include "native/io/input_files.h"

namespace twinfer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRounds = 8;
constexpr std::chrono::milliseconds kRoundTime{400};

struct Loaded {
  Loaded(const std::string& model, const std::vector<std::string>& inputs)
      : session(runtime.load_file(model, {.threads = 1})),
        bindings(cli::bind_input_files(runtime, session, inputs)) {
    session.run(bindings);
  }

  Runtime runtime;
  Session session;
  Bindings bindings;
};

void print_memory(Loaded& model) {
  const size_t before = model.runtime.allocation_count();
  model.session.run(model.bindings);
  const size_t beyond_outputs =
      model.runtime.allocation_count() - before - model.session.outputs().size();
  const MemoryUse use = model.session.memory();
  std::printf(
      "arena %9zu bytes, %.3f of the live peak; a repeated run allocates %zu beyond its outputs\n",
      use.arena_bytes,
      static_cast<double>(use.arena_bytes) / static_cast<double>(use.peak_live_bytes),
      beyond_outputs);
}

double median_microseconds(const std::function<void()>& request) {
  std::vector<double> times;
  for (const auto end = Clock::now() + kRoundTime; Clock::now() < end;) {
    const auto start = Clock::now();
    request();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void print_latency(Loaded& model) {
  const Session queued = model.runtime.host_manager().add("model", model.session);
  const std::array<std::function<void()>, 3> ways{[&] { model.session.run(model.bindings); },
                                                  [&] { queued.run(model.bindings); },
                                                  [&] { queued.submit(model.bindings).wait(); }};
  std::array best{1e18, 1e18, 1e18};
  for (int round = 0; round < kRounds; ++round) {
    for (size_t way = 0; way < ways.size(); ++way)
      best[way] = std::min(best[way], median_microseconds(ways[way]));
  }
  std::printf("inline %.1f us; the queue adds %.1f us to run, and %.1f us to submit and wait\n",
              best[0], best[1] - best[0], best[2] - best[0]);
}

double per_second(const std::function<void()>& request) {
  const auto start = Clock::now();
  double count = 0;
  for (; Clock::now() < start + kRoundTime; ++count) request();
  return count / std::chrono::duration<double>(Clock::now() - start).count();
}

double two_processes(Loaded& model) {
  const auto measure = [&] { return per_second([&] { model.session.run(model.bindings); }); };
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw Error(ErrorCode::io, "cannot start a second process");
  const double own = measure();
  if (child == 0) _exit(write(ends[1], &own, sizeof own) == sizeof own ? 0 : 1);
  close(ends[1]);
  double other = 0;
  if (read(ends[0], &other, sizeof other) != sizeof other)
    throw Error(ErrorCode::io, "the second process failed");
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return own + other;
}

/// One caller keeps the queue fed. The manager and its threads are gone before the next fork.
double one_queue(Loaded& model) {
  constexpr size_t kInFlight = 8;
  const HostManager manager = model.runtime.host_manager();
  manager.set_limits({.max_active = 2});
  const Session queued = manager.add("model", model.session);
  std::deque<Event> events;
  const auto start = Clock::now();
  while (Clock::now() < start + kRoundTime) {
    while (events.size() < kInFlight) events.push_back(queued.submit(model.bindings));
    events.front().wait();
    events.pop_front();
  }
  manager.shut_down();
  return static_cast<double>(manager.counters().succeeded) /
         std::chrono::duration<double>(Clock::now() - start).count();
}

/// Two callers each run one request at a time.
double two_callers(Loaded& model) {
  const Session queued = model.runtime.host_manager().add("model", model.session);
  const auto measure = [&] {
    Bindings bindings = model.bindings;
    return per_second([&] { queued.run(bindings); });
  };
  auto other = std::async(std::launch::async, measure);
  const double own = measure();
  return own + other.get();
}

void print_throughput(Loaded& model) {
  double apart = 0;
  double called = 0;
  double queued = 0;
  for (int round = 0; round < kRounds; ++round) {
    apart = std::max(apart, two_processes(model));
    called = std::max(called, two_callers(model));
    queued = std::max(queued, one_queue(model));
  }
  std::printf("two processes %.1f runs a second; two callers %.0f%%, one that submits %.0f%%\n",
              apart, 100 * called / apart, 100 * queued / apart);
}

}  // namespace
}  // namespace twinfer

int main(int count, char** words) try {
  using namespace twinfer;
  const std::string what = count > 2 ? words[1] : "";
  const auto print = what == "memory"       ? print_memory
                     : what == "latency"    ? print_latency
                     : what == "throughput" ? print_throughput
                                            : nullptr;
  if (!print)
    throw Error(ErrorCode::invalid_argument,
                "give memory, latency or throughput, a model and its inputs");
  Loaded model(words[2], {words + 3, words + count});
  print(model);
  return 0;
} catch (const twinfer::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
