#pragma once

#include <memory>
#include <utility>

#include "engine/backends/registry.h"

namespace twinfer::engine {

/// Owns what graphs share. It is handed its platform and its backends, so the engine has no
/// globals.
class Runtime {
 public:
  Runtime(std::unique_ptr<Platform> platform, BackendRegistry::Backends built_in)
      : platform_(std::move(platform)), backends_(std::move(built_in)) {}

  [[nodiscard]] Platform& platform() const { return *platform_; }
  [[nodiscard]] const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  [[nodiscard]] BackendRegistry& backends() { return backends_; }
  [[nodiscard]] WeightsManager& weights() { return weights_; }

 private:
  std::unique_ptr<Platform> platform_;
  std::shared_ptr<Allocator> allocator_ = std::make_shared<Allocator>();
  BackendRegistry backends_;
  WeightsManager weights_;
};

}  // namespace twinfer::engine
