#pragma once

#include "engine/backends/cpu/kernel_table.h"
#include "engine/backends/registry.h"

namespace twinfer::engine {

/// Owns what graphs share. The engine is handed its platform and kernels, and has no globals.
class Runtime {
 public:
  /// `instruction_sets` are those that this machine can run, best first.
  Runtime(std::unique_ptr<Platform> platform, std::vector<const InstructionSet*> instruction_sets);

  [[nodiscard]] Platform& platform() const { return *platform_; }
  [[nodiscard]] const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
  [[nodiscard]] const BackendRegistry& backends() const { return backends_; }
  [[nodiscard]] std::span<const InstructionSet* const> instruction_sets() const {
    return instruction_sets_;
  }

 private:
  std::unique_ptr<Platform> platform_;
  std::vector<const InstructionSet*> instruction_sets_;
  std::shared_ptr<Allocator> allocator_ = std::make_shared<Allocator>();
  BackendRegistry backends_;
};

}  // namespace twinfer::engine
