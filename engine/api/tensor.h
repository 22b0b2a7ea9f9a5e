// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/element_type.h"
#include "engine/core/error.h"
#include "engine/core/value_kind.h"

namespace twinfer {

namespace engine {
class Tensor;
struct ApiAccess;
}  // namespace engine

/// A dense, row-major array. Copies share their elements.
class Tensor {
 public:
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] std::span<const std::int64_t> shape() const;
  /// The elements, little-endian. Of strings, which are not to be changed: the offset of each one's
  /// end as a uint32, and then their text.
  [[nodiscard]] std::span<std::byte> bytes();
  [[nodiscard]] std::span<const std::byte> bytes() const;
  /// The elements of a tensor of strings, which last as long as it does. Throws for another type.
  [[nodiscard]] std::vector<std::string_view> strings() const;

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

/// Floating elements may differ by `absolute + relative * |expected|`. Others must be equal.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Says how a tensor differs from the expected one. Empty if it does not. NaN equals NaN.
std::string difference(const Tensor& actual, const Tensor& expected,
                       const Tolerance& tolerance = {});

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
  /// `type` is that of a sequence's tensors, or of a map's values.
  ValueKind kind = ValueKind::tensor;
  /// Such an input may be left unbound, and a run may leave such an output so.
  bool is_optional = false;
  ElementType key_type = ElementType::int64;  // Of maps.
};

}  // namespace twinfer
