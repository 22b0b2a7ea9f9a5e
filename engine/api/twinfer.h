// The public C++ API. A call that fails throws twinfer::Error and leaves its objects usable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/arithmetic.h"
#include "engine/core/element_type.h"
#include "engine/core/error.h"

namespace twinfer {

namespace engine {
class Tensor;
class PlaceholderBindings;
class InlineGraph;
class Runtime;
struct ApiAccess;
}  // namespace engine

/// A dense, row-major array. Copies share their elements.
class Tensor {
 public:
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] std::span<const std::int64_t> shape() const;
  /// The elements, little-endian.
  [[nodiscard]] std::span<std::byte> bytes();
  [[nodiscard]] std::span<const std::byte> bytes() const;

 private:
  friend engine::ApiAccess;
  Tensor() = default;
  std::shared_ptr<engine::Tensor> tensor_;
};

/// Sixteen hexadecimal digits that stand for a tensor's type, shape and bits.
///
/// It is the 64-bit FNV-1a hash of: the type's ONNX number, the rank and each dimension, all as
/// little-endian 64-bit integers, and then the elements' bytes.
std::string fingerprint(const Tensor& tensor);

/// One dimension of a model's input or output, as the file declares it.
struct Dimension {
  std::optional<std::int64_t> size;  // Absent when it may differ from run to run.
  std::string name;                  // Such as "batch". May be empty.
};

/// An input or output of a model.
struct TensorDescription {
  std::string name;
  ElementType type;
  std::optional<std::vector<Dimension>> shape;  // Absent when the file declares no rank.
};

/// The tensors of one session's inputs and outputs, by name.
class Bindings {
 public:
  Bindings(Bindings&&) noexcept;
  Bindings& operator=(Bindings&&) noexcept;
  ~Bindings();

  /// Binds an input. Throws if the model has no such input, or wants another type or shape.
  void set(std::string_view name, const Tensor& tensor);
  /// The tensor of an output after a run, or of an input. Throws if there is none.
  [[nodiscard]] Tensor get(std::string_view name) const;

 private:
  friend engine::ApiAccess;
  Bindings();
  std::unique_ptr<engine::PlaceholderBindings> bindings_;
};

struct SessionOptions {
  /// Threads for one run, the caller's included, up to 256. Zero takes one for each available core.
  int threads = 0;
  /// Use unfused arithmetic, whose bits are the same on every target.
  bool reproducible = false;
  /// One of Runtime::instruction_sets(). Empty takes the best.
  std::string instruction_set;
  /// "cpu", or "reference" for the plain implementations alone. Empty takes "cpu".
  std::string backend;
};

struct RunOptions {
  /// The outputs to bind. Empty asks for all.
  std::vector<std::string> outputs;
};

/// A loaded model. Copies share it, and it may outlive its Runtime.
class Session {
 public:
  /// The inputs that a run needs, in the file's order.
  [[nodiscard]] std::vector<TensorDescription> inputs() const;
  [[nodiscard]] std::vector<TensorDescription> outputs() const;

  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] std::string_view instruction_set() const;
  [[nodiscard]] std::string_view backend() const;
  [[nodiscard]] int threads() const;

  [[nodiscard]] Bindings create_bindings() const;
  /// Reads the inputs in `bindings`, and binds a new tensor to each output. Several threads may
  /// run one session at once, each with its own bindings.
  void run(Bindings& bindings, const RunOptions& options = {}) const;

 private:
  friend engine::ApiAccess;
  Session() = default;
  std::shared_ptr<engine::InlineGraph> graph_;
};

/// Owns what sessions share: backends, threads and memory. Copies share one runtime.
class Runtime {
 public:
  Runtime();

  /// The instruction sets that this machine can run, best first. Among: "avx512", "avx2", "neon",
  /// "portable", "relaxed-simd" and "simd128".
  [[nodiscard]] std::vector<std::string> instruction_sets() const;

  /// A tensor of zeros.
  [[nodiscard]] Tensor create_tensor(ElementType type, std::span<const std::int64_t> shape) const;

  /// Loads an ONNX file.
  [[nodiscard]] Session load_file(const std::string& path,
                                  const SessionOptions& options = {}) const;
  /// Loads an ONNX file's bytes, which are not needed afterwards.
  [[nodiscard]] Session load_bytes(std::span<const std::byte> model,
                                   const SessionOptions& options = {}) const;

 private:
  friend engine::ApiAccess;
  std::shared_ptr<engine::Runtime> runtime_;
};

}  // namespace twinfer
