#include "engine/runtime/event.h"

#include <chrono>

namespace twinfer::engine {
namespace {

/// About ten years. A longer wait could overflow the clock.
constexpr double kLongestTimedWaitMs = 3e11;

}  // namespace

void Event::fire(std::optional<Error> error) {
  const std::lock_guard lock(mutex_);
  error_ = std::move(error);
  has_fired_ = true;
  condition_.notify_all();
}

bool Event::wait(const Platform& platform, double milliseconds) {
  const auto is_over = [&] { return has_fired(); };
  if (!(milliseconds > 0)) return is_over();
  if (platform.spin_until(is_over)) return true;
  std::unique_lock lock(mutex_);
  if (milliseconds < kLongestTimedWaitMs) {
    return condition_.wait_for(lock, std::chrono::duration<double, std::milli>(milliseconds),
                               is_over);
  }
  condition_.wait(lock, is_over);
  return true;
}

}  // namespace twinfer::engine
