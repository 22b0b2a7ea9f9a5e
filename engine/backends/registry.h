#pragma once

#include "engine/backends/backend.h"

namespace twinfer::engine {

/// Backends by name, in the order in which a node falls from one to the next.
class BackendRegistry {
 public:
  void add(std::unique_ptr<Backend> backend) { backends_.push_back(std::move(backend)); }

  /// The backend of that name, or the first for no name, and those after it. Throws if there is
  /// none.
  [[nodiscard]] std::span<const std::unique_ptr<Backend>> chain_from(std::string_view name) const;

 private:
  std::vector<std::unique_ptr<Backend>> backends_;
};

}  // namespace twinfer::engine
