#include "engine/backends/registry.h"

namespace twinfer::engine {

BackendRegistry::BackendRegistry(Backends built_in)
    : backends_(std::move(built_in)), built_in_count_(backends_.size()) {}

void BackendRegistry::add(std::shared_ptr<const Backend> backend) {
  const auto lock = mutex_.lock();
  const std::string_view name = backend->name();
  if (name.empty() || std::ranges::find(backends_, name, &Backend::name) != backends_.end()) {
    fail(ErrorCode::invalid_argument,
         {"a backend cannot be named ", Quoted{name}, ": that is empty or taken"});
  }
  backends_.push_back(std::move(backend));
}

std::vector<std::string> BackendRegistry::names() const {
  const auto lock = mutex_.lock();
  std::vector<std::string> names;
  for (const auto& backend : backends_) names.emplace_back(backend->name());
  return names;
}

BackendRegistry::Backends BackendRegistry::chain_from(std::string_view name) const {
  const auto lock = mutex_.lock();
  std::string names;
  for (size_t i = 0; i < backends_.size(); ++i) {
    if (name.empty() || backends_[i]->name() == name) {
      Backends chain{backends_[i]};
      for (size_t next = i < built_in_count_ ? i + 1 : 0; next < built_in_count_; ++next) {
        chain.push_back(backends_[next]);
      }
      return chain;
    }
    names += compose({i > 0 ? ", " : "", backends_[i]->name()});
  }
  fail(ErrorCode::invalid_argument, {"there is no backend ", Quoted{name}, "; there are ", names});
}

}  // namespace twinfer::engine
