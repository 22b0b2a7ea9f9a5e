#pragma once

#include <memory>
#include <vector>

#include "engine/core/sequence.h"
#include "engine/core/tensor.h"

namespace twinfer::engine {

class TokenCache;

/// A tensor in a backend's own memory.
class DeviceTensor {
 public:
  DeviceTensor(ElementType element_type, ShapeView dimensions)
      : type(element_type), shape(dimensions) {}
  virtual ~DeviceTensor() = default;
  virtual void read(std::span<std::byte> into) const = 0;

  [[nodiscard]] virtual const TokenCache* as_cache() const { return nullptr; }

  const ElementType type;
  const Shape shape;
};

/// One of [batch, heads, tokens, features], which a decoder extends in each step.
class TokenCache : public DeviceTensor {
 public:
  using DeviceTensor::DeviceTensor;

  /// Each head is `count` tokens of an earlier cache from `first` on, then `added`, and then zeros.
  struct Lineage {
    std::weak_ptr<const DeviceTensor> earlier;  // Null if there is no such cache.
    size_t first = 0;
    size_t count = 0;
    size_t added = 0;
  };

  /// So many of each head's tokens, from `first` on.
  virtual void read_tokens(size_t first, size_t count, std::span<std::byte> into) const = 0;
  void read(std::span<std::byte> into) const final {
    read_tokens(0, static_cast<size_t>(shape[2]), into);
  }
  [[nodiscard]] const TokenCache* as_cache() const final { return this; }

  Lineage lineage;
};

/// What flows along an edge of a graph. With nothing set, it is an empty optional. A map is a
/// sequence of two tensors: its keys, and its values. A sequence of maps has a row of those for
/// each.
struct Datum {
  Datum();
  // NOLINTNEXTLINE(google-explicit-constructor): most data are tensors.
  Datum(Tensor host_tensor);
  // Out of line, because every copy of these costs download size.
  Datum(const Datum&);
  Datum& operator=(const Datum&);
  ~Datum();

  explicit operator bool() const { return tensor || sequence || device; }
  /// The type and shape of a tensor, wherever it is. It has data only on the host.
  [[nodiscard]] TensorView view() const;
  /// Sets `tensor`, if there is only a `device`.
  void bring_to_host(Allocator& allocator);

  Tensor tensor;
  Sequence sequence;
  std::shared_ptr<DeviceTensor> device;
};

}  // namespace twinfer::engine
