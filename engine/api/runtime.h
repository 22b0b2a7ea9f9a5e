// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <functional>

#include "engine/api/host_manager.h"
#include "engine/core/memory_planner.h"

namespace twinfer {

namespace engine {
class Runtime;
}

/// Fills `into` with a file's bytes from `offset` on. It is never asked past the end.
using ReadBytes = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

/// The value of one of a model's initializers, or of an input, which then becomes a constant.
struct WeightDescriptor {
  std::string name;
  ElementType type = ElementType::float32;
  std::vector<std::int64_t> shape;
  /// Without these, SessionOptions::read_weight is asked for them.
  std::optional<std::span<const std::byte>> bytes;
};

/// A file of external data, under the location that the model gives.
struct ExternalFile {
  std::string location;
  std::uint64_t size = 0;
  ReadBytes read;
};

struct SessionOptions {
  /// Threads for one run, the caller's included, up to 256. Zero takes one for each available core.
  int threads = 0;
  /// Use unfused arithmetic, whose bits are the same on every target.
  bool reproducible = false;
  /// One of Runtime::instruction_sets(). Empty takes the best.
  std::string instruction_set;
  /// One of Runtime::backends(). Empty takes "cpu". What it declines falls to "cpu", and then to
  /// "reference", which has the plain implementations.
  std::string backend;

  // None of the next six changes a result.
  MemoryPlanner planner = MemoryPlanner::offset;
  /// Nodes take turns in one working space.
  bool share_scratch = true;
  /// Tensors reuse each other's memory, are views of each other, and are computed in place.
  bool share_tensors = true;
  /// Equal weights, in this session or another of the runtime, are held once.
  bool share_weights = true;
  /// Above zero, memory is planned at load for inputs whose free dimensions have this size, and
  /// shorter inputs run without growing it.
  std::int64_t max_sequence_length = 0;
  /// For that plan, the size of a free first dimension that is not the only one.
  std::int64_t max_batch_size = 1;

  /// Lets a run override the initializers that the file lists as inputs. A model that has any then
  /// holds its weights a second time, unpacked.
  bool overridable_initializers = true;

  // None of the next three is used once loading ends.
  std::vector<WeightDescriptor> weights;
  /// Supplies the weights that have no bytes, one at a time, as each is needed. A weight that
  /// several nodes use may be asked for again.
  std::function<void(const WeightDescriptor& weight, std::span<std::byte> into)> read_weight;
  /// Any other location is looked for in the folder of the model's file, if it has one.
  std::vector<ExternalFile> external_files;

  // Past one of these limits, loading or a run fails with ErrorCode::limit_exceeded. Zero is none.
  /// The most bytes that the session may have alive: its graph and plans, weights, working memory,
  /// and the outputs that it has made.
  std::size_t memory_limit = 0;
  /// For loading, and for each run from its start. It stops even a node that is under way.
  std::int64_t time_limit_ms = 0;

  /// Off, 3x3 convolutions keep their weights at the file's size, and run slower. It changes the
  /// rounding.
  bool winograd = true;

  /// With a seed, the random operators of the session's nth run draw the same numbers everywhere.
  /// `reproducible` makes the default 0. Without either, each run draws from the system's entropy.
  std::optional<std::uint64_t> seed;
};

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
  /// "avx2", "neon-i8mm", "neon-dot", "neon", "portable", "relaxed-dot", "relaxed-simd", "simd128".
  [[nodiscard]] std::vector<std::string> instruction_sets() const;
  /// "cpu", "reference", and any that the application has added.
  [[nodiscard]] std::vector<std::string> backends() const;
  /// The one manager of a backend, or of "cpu" for no name. After a shutdown, it is a new one.
  [[nodiscard]] HostManager host_manager(std::string_view backend = {}) const;

  /// A tensor of zeros.
  [[nodiscard]] Tensor create_tensor(ElementType type, std::span<const std::int64_t> shape) const;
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
  std::shared_ptr<engine::Runtime> runtime_;
};

}  // namespace twinfer
