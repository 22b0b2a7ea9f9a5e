#include "engine/serve/event.h"

#include <chrono>

namespace twinfer::engine {
namespace {

/// About ten years. A longer wait could overflow the clock.
constexpr double kLongestTimedWaitMs = 3e11;

}  // namespace

void Event::fire(std::optional<Error> error) {
  const auto lock = mutex_.lock();
  if (has_fired_) return;
  error_ = std::move(error);
  has_fired_ = true;
  condition_.notify_all();
}

bool Event::wait(const Platform& platform, double milliseconds) {
  const auto is_over = [&] { return has_fired(); };
  if (!(milliseconds > 0)) return is_over();
  if (platform.spin_until(is_over)) return true;
  Mutex::Lock lock = mutex_.lock();
  if (milliseconds < kLongestTimedWaitMs) {
    return condition_.wait_for(lock, milliseconds, is_over);
  }
  condition_.wait(lock, is_over);
  return true;
}

}  // namespace twinfer::engine
