#pragma once

#include <atomic>
#include <optional>

#include "engine/core/error.h"
#include "engine/core/locks.h"
#include "engine/core/platform.h"

namespace twinfer::engine {

/// Fires once, with an error or with none. Safe from any thread.
class Event {
 public:
  /// Only the first call counts.
  void fire(std::optional<Error> error);

  [[nodiscard]] bool has_fired() const { return has_fired_; }
  /// False if the time ran out first. It may be infinite.
  bool wait(const Platform& platform, double milliseconds);
  /// Of an event that has fired.
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

 private:
  Mutex mutex_;
  Condition condition_;
  std::atomic<bool> has_fired_ = false;
  std::optional<Error> error_;
};

}  // namespace twinfer::engine
