// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include "engine/api/session.h"

namespace twinfer {

namespace engine {
class HostManager;
}

struct QueueLimits {
  /// Requests that run at once, up to 256. Zero takes one for each available core.
  std::size_t max_active = 0;
  /// Requests that wait beyond those. One more is refused with ErrorCode::queue_full.
  std::size_t max_queued = 1024;
};

struct QueueCounters {
  // Now.
  std::size_t networks = 0;
  std::size_t queued = 0;
  std::size_t active = 0;
  // So far. Each accepted request ends as one of the last three.
  std::uint64_t refused = 0;
  std::uint64_t accepted = 0;
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;
};

/// Runs many sessions for many callers, from a bounded queue: highest priority first, and first
/// come first served within one. It shuts down with the last copy of it and of its sessions.
class HostManager {
 public:
  void set_limits(const QueueLimits& limits) const;

  /// Gives the same model as a session whose runs go through the queue. The session must be of this
  /// manager's runtime and backend, and the name must be new.
  [[nodiscard]] Session add(const std::string& name, const Session& session) const;
  /// Throws ErrorCode::busy while it has requests. Later ones are refused with ErrorCode::closed.
  void remove(std::string_view name) const;

  /// Refuses new requests, and waits until all that it has accepted have ended.
  void shut_down() const;
  [[nodiscard]] QueueCounters counters() const;

  bool operator==(const HostManager&) const = default;

 private:
  friend engine::ApiAccess;
  HostManager() = default;
  std::shared_ptr<engine::HostManager> manager_;
};

}  // namespace twinfer
