#include "engine/serve/host_manager_registry.h"

#include <algorithm>

namespace twinfer::engine {

std::shared_ptr<HostManager> HostManagerRegistry::find_or_make(
    const std::shared_ptr<Runtime>& runtime, std::string_view backend) {
  const std::string name(runtime->backends().chain_from(backend)[0]->name());
  const auto lock = mutex_.lock();
  auto entry =
      std::ranges::find_if(managers_, [&](const auto& held) { return held.first == name; });
  if (entry == managers_.end()) entry = managers_.insert(entry, {name, {}});
  std::shared_ptr<HostManager> manager = entry->second.lock();
  if (!manager || manager->is_shut_down())
    entry->second = manager = std::make_shared<HostManager>(runtime, name);
  return manager;
}

}  // namespace twinfer::engine
