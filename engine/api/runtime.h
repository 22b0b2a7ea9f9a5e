// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <functional>

#include "engine/api/host_manager.h"
#include "engine/core/session_options.h"

namespace twinfer {

namespace engine {
struct RuntimeState;
}

/// A part of a model that cannot run.
struct UnsupportedNode {
  std::string name;
  std::string op;  // Or "input", "output" or "initializer".
  std::string reason;
};

/// Owns what sessions share: backends, host managers, weights, threads and memory. Copies share one
/// runtime.
class Runtime {
 public:
  Runtime();

  /// The instruction sets that this machine can run, best first. Among: "avx512-vnni", "avx512",
  /// "avx-vnni", "avx2", "neon-i8mm", "neon-dot", "neon", "neon-a55", "neon-a53", "portable",
  /// "relaxed-dot", "relaxed-pairs", "relaxed-simd", "simd128".
  [[nodiscard]] std::vector<std::string> instruction_sets() const;
  /// "cpu", "reference", and any that the application has added.
  [[nodiscard]] std::vector<std::string> backends() const;
  /// The one manager of a backend, or of "cpu" for no name. After a shutdown, it is a new one.
  [[nodiscard]] HostManager host_manager(std::string_view backend = {}) const;

  /// A tensor of zeros.
  [[nodiscard]] Tensor create_tensor(ElementType type, std::span<const std::int64_t> shape) const;
  /// A tensor with a copy of one string for each element.
  [[nodiscard]] Tensor create_strings(std::span<const std::int64_t> shape,
                                      std::span<const std::string_view> strings) const;
  /// A tensor over the caller's memory, which must be aligned to an element and outlive its uses.
  [[nodiscard]] Tensor borrow_tensor(ElementType type, std::span<const std::int64_t> shape,
                                     std::span<std::byte> bytes) const;
  /// Of all tensors, weights and pools that are alive.
  [[nodiscard]] std::size_t allocated_bytes() const;
  /// How many of those it has ever allocated.
  [[nodiscard]] std::size_t allocation_count() const;

  /// Loads an ONNX file, or a prepared one.
  [[nodiscard]] Session load_file(const std::string& path,
                                  const SessionOptions& options = {}) const;
  /// Loads such a file's bytes, which are not needed afterwards.
  [[nodiscard]] Session load_bytes(std::span<const std::byte> model,
                                   const SessionOptions& options = {}) const;

  /// Lists all that keeps a model from running, and needs no weights. Throws if it is not a model.
  /// Of the options, only the limits matter.
  [[nodiscard]] std::vector<UnsupportedNode> check_file(const std::string& path,
                                                        const SessionOptions& options = {}) const;
  [[nodiscard]] std::vector<UnsupportedNode> check_bytes(std::span<const std::byte> model,
                                                         const SessionOptions& options = {}) const;

  /// The model after its backend-neutral passes, as one ONNX file that any target loads without
  /// them. Its initializers cannot be overridden. Only the options that give weights or limits
  /// matter.
  [[nodiscard]] std::vector<std::byte> prepare_file(const std::string& path,
                                                    const SessionOptions& options = {}) const;
  [[nodiscard]] std::vector<std::byte> prepare_bytes(std::span<const std::byte> model,
                                                     const SessionOptions& options = {}) const;

 private:
  friend engine::ApiAccess;
  std::shared_ptr<engine::RuntimeState> state_;
};

}  // namespace twinfer
