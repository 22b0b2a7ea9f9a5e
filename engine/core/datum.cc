#include "engine/core/datum.h"

namespace twinfer::engine {

Datum::Datum() = default;
Datum::Datum(const Datum&) = default;
Datum& Datum::operator=(const Datum&) = default;
Datum::~Datum() = default;

Datum::Datum(Tensor host_tensor) : tensor(std::move(host_tensor)) {}

TensorView Datum::view() const {
  return device && !tensor ? TensorView{device->type, device->shape} : tensor.view();
}

void Datum::bring_to_host(Allocator& allocator) {
  if (!device || tensor) return;
  const Tensor copy(allocator, device->type, device->shape);
  device->read(copy.bytes());
  tensor = copy;
}

}  // namespace twinfer::engine
