#include "engine/core/time_limit.h"

#include <utility>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

/// Even the slowest operator does this many in a few milliseconds.
constexpr uint64_t kOperationsPerCheck = uint64_t{1} << 16;

// In wasm these variables are shared by all threads, so a parallel loop first sets the deadline to
// null.
thread_local const Deadline* current = nullptr;
thread_local uint64_t unchecked = 0;

struct Meter {
  uint64_t most;
  uint64_t spent = 0;
  bool has_stopped = false;
};
thread_local Meter* meter = nullptr;

}  // namespace

Deadline::Deadline(const Platform& platform, int64_t milliseconds)
    : platform_(platform), milliseconds_(milliseconds) {
  if (milliseconds_ > 0) end_ = platform_.milliseconds() + static_cast<double>(milliseconds_);
}

void Deadline::check() const {
  if (milliseconds_ > 0 && platform_.milliseconds() > end_) {
    fail(ErrorCode::limit_exceeded, {"the time limit of ", milliseconds_, " ms has passed"});
  }
}

TimedScope::TimedScope(const Deadline* deadline)
    : outer_(std::exchange(current, deadline && deadline->milliseconds_ > 0 ? deadline : nullptr)) {
}

TimedScope::~TimedScope() { current = outer_; }

bool TimedScope::is_active() { return current != nullptr; }

void count_work(uint64_t operations) {
  if (meter) {
    meter->has_stopped |= operations >= meter->most - meter->spent;
    if (meter->has_stopped) fail(ErrorCode::limit_exceeded, {"it takes too many operations"});
    meter->spent += operations + 1;
  }
  if (!current) return;
  // Even an empty turn of a loop takes time.
  unchecked += operations + 1;
  if (unchecked < kOperationsPerCheck) return;
  unchecked = 0;
  current->check();
}

uint64_t operations_of(uint64_t most, FunctionRef<void()> work) {
  Meter own{most};
  Meter* outer = std::exchange(meter, &own);
  try {
    work();
  } catch (...) {
    meter = outer;
    if (!own.has_stopped) throw;
  }
  meter = outer;
  return own.spent;
}

}  // namespace twinfer::engine
