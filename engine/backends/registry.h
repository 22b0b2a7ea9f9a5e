#pragma once

#include "engine/backends/backend.h"
#include "engine/core/locks.h"

namespace twinfer::engine {

/// Backends by name. Safe from any thread.
class BackendRegistry {
 public:
  using Backends = std::vector<std::shared_ptr<const Backend>>;

  /// A node falls through the built-in backends in this order. The first is the default.
  explicit BackendRegistry(Backends built_in);

  /// Throws if its name is empty or taken.
  void add(std::shared_ptr<const Backend> backend);
  [[nodiscard]] std::vector<std::string> names() const;

  /// The backend of that name, or the default for no name, and then those that take what it
  /// declines. Throws if there is none.
  [[nodiscard]] Backends chain_from(std::string_view name) const;

 private:
  mutable Mutex mutex_;
  Backends backends_;
  size_t built_in_count_;
};

}  // namespace twinfer::engine
