#pragma once

#include "engine/serve/host_manager.h"

namespace twinfer::engine {

/// The one host manager of each backend of a runtime. Safe from any thread.
class HostManagerRegistry {
 public:
  /// A manager is made for its first user, and freed with its last.
  std::shared_ptr<HostManager> find_or_make(const std::shared_ptr<Runtime>& runtime,
                                            std::string_view backend);

 private:
  Mutex mutex_;
  std::vector<std::pair<std::string, std::weak_ptr<HostManager>>> managers_;
};

}  // namespace twinfer::engine
