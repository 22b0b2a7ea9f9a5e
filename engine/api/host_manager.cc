#include "engine/api/access.h"
#include "engine/api/experimental/streaming.h"

namespace twinfer {

using engine::ApiAccess;

void HostManager::set_limits(const QueueLimits& limits) const {
  ApiAccess::unwrap(*this)->set_limits(limits.max_active, limits.max_queued);
}

Session HostManager::add(const std::string& name, const Session& session) const {
  const auto& graph = ApiAccess::unwrap(session).graph;
  return ApiAccess::wrap(
      engine::SessionState{graph, manager_, ApiAccess::unwrap(*this)->add(name, graph)});
}

void HostManager::remove(std::string_view name) const { ApiAccess::unwrap(*this)->remove(name); }

void HostManager::shut_down() const { ApiAccess::unwrap(*this)->shut_down(); }

QueueCounters HostManager::counters() const {
  const engine::HostManager::Counters now = ApiAccess::unwrap(*this)->counters();
  return {now.networks, now.queued,    now.active, now.refused,
          now.accepted, now.succeeded, now.failed, now.cancelled};
}

}  // namespace twinfer
