#include "engine/backends/registry.h"

namespace twinfer::engine {

std::span<const std::unique_ptr<Backend>> BackendRegistry::chain_from(std::string_view name) const {
  std::string names;
  for (size_t i = 0; i < backends_.size(); ++i) {
    if (name.empty() || backends_[i]->name() == name) return std::span(backends_).subspan(i);
    names += compose({i > 0 ? ", " : "", backends_[i]->name()});
  }
  fail(ErrorCode::invalid_argument, {"there is no backend ", Quoted{name}, "; there are ", names});
}

}  // namespace twinfer::engine
