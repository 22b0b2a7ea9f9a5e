#pragma once

#include <memory>
#include <vector>

#include "engine/core/sequence.h"
#include "engine/core/tensor.h"

namespace twinfer::engine {

/// A tensor in a backend's own memory.
class DeviceTensor {
 public:
  DeviceTensor(ElementType element_type, ShapeView dimensions)
      : type(element_type), shape(dimensions) {}
  virtual ~DeviceTensor() = default;
  virtual void read(std::span<std::byte> into) const = 0;

  const ElementType type;
  const Shape shape;
};

/// What flows along an edge of a graph. With nothing set, it is an empty optional.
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
