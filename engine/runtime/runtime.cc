#include "engine/runtime/runtime.h"

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/reference/reference_backend.h"
#include "engine/runtime/host_manager.h"

namespace twinfer::engine {

Runtime::Runtime(std::unique_ptr<Platform> platform,
                 std::vector<const InstructionSet*> instruction_sets)
    : platform_(std::move(platform)),
      instruction_sets_(std::move(instruction_sets)),
      backends_({make_cpu_backend(instruction_sets_), make_reference_backend()}) {}

std::shared_ptr<HostManager> Runtime::host_manager(std::string_view backend) {
  const std::string name(backends_.chain_from(backend)[0]->name());
  const auto lock = mutex_.lock();
  auto entry =
      std::ranges::find_if(host_managers_, [&](const auto& held) { return held.first == name; });
  if (entry == host_managers_.end()) entry = host_managers_.insert(entry, {name, {}});
  std::shared_ptr<HostManager> manager = entry->second.lock();
  if (!manager || manager->is_shut_down())
    entry->second = manager = std::make_shared<HostManager>(shared_from_this(), name);
  return manager;
}

}  // namespace twinfer::engine
