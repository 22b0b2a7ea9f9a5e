#pragma once

#include "engine/backends/cpu/kernel_table.h"
#include "engine/backends/registry.h"
#include "engine/core/locks.h"

namespace twinfer::engine {

class HostManager;

/// Owns what graphs share. The engine is handed its platform and kernels, and has no globals.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  /// `instruction_sets` are those that this machine can run, best first.
  Runtime(std::unique_ptr<Platform> platform, std::vector<const InstructionSet*> instruction_sets);

  [[nodiscard]] Platform& platform() const { return *platform_; }
  [[nodiscard]] const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  [[nodiscard]] BackendRegistry& backends() { return backends_; }
  [[nodiscard]] WeightsManager& weights() { return weights_; }
  [[nodiscard]] std::span<const InstructionSet* const> instruction_sets() const {
    return instruction_sets_;
  }

  /// The one manager of a backend. It is made for its first user, and freed with its last.
  std::shared_ptr<HostManager> host_manager(std::string_view backend);

 private:
  std::unique_ptr<Platform> platform_;
  std::vector<const InstructionSet*> instruction_sets_;
  std::shared_ptr<Allocator> allocator_ = std::make_shared<Allocator>();
  BackendRegistry backends_;
  WeightsManager weights_;
  Mutex mutex_;
  std::vector<std::pair<std::string, std::weak_ptr<HostManager>>> host_managers_;
};

}  // namespace twinfer::engine
