// How a caller and its helper threads share one loop, natively and in wasm.
#pragma once

#include <atomic>
#include <span>

#include "engine/core/platform.h"

namespace twinfer::engine {

/// The caller offers each loop, and withdraws an offer that is not taken by the end. So it never
/// waits for a helper that is asleep, that the system has not scheduled, or that has yet to start.
///
/// A `Signal` has `wait(is_ready)`, and `notify()` for after the condition has become true. Helpers
/// wait on that type, and the caller on a `CallerSignal`.
template <class Signal, class CallerSignal = Signal>
class SharedLoop {
 public:
  enum class State { idle, offered, working, stopping };

  struct alignas(64) Helper {
    std::atomic<State> state = State::idle;
    std::atomic<size_t> offers = 0;
    Signal offer;
  };

  /// For one caller at a time. `helpers` are pointers, to those of threads 1, 2 and so on.
  template <class Pointer>
  void run(std::span<Pointer> helpers, size_t count, Task task) {
    task_ = &task;
    count_ = count;
    next_ = 0;
    for (const auto& helper : helpers) {
      helper->state = State::offered;
      ++helper->offers;
      helper->offer.notify();
    }
    take_tasks(0);
    for (const auto& helper : helpers) {
      State offered = State::offered;
      if (helper->state.compare_exchange_strong(offered, State::idle)) continue;
      finished_.wait([&] { return helper->state == State::idle; });
    }
  }

  /// A helper's whole life, until `stop`.
  void serve(Helper& helper, size_t thread) {
    for (size_t seen = 0;; seen = helper.offers) {
      // Even an offer that is withdrawn ends the wait, so that the helper spins for the next one.
      helper.offer.wait([&] { return helper.state != State::idle || helper.offers != seen; });
      State state = State::offered;
      if (helper.state.compare_exchange_strong(state, State::working)) {
        take_tasks(thread);
        helper.state = State::idle;
        finished_.notify();
      } else if (state == State::stopping) {
        return;
      }
    }
  }

  static void stop(Helper& helper) {
    helper.state = State::stopping;
    helper.offer.notify();
  }

  /// What the caller waits on.
  CallerSignal& finished() { return finished_; }

 private:
  void take_tasks(size_t thread) {
    for (size_t index = next_++; index < count_; index = next_++) (*task_)(index, thread);
  }

  CallerSignal finished_;
  const Task* task_ = nullptr;
  size_t count_ = 0;
  alignas(64) std::atomic<size_t> next_ = 0;
};

}  // namespace twinfer::engine
