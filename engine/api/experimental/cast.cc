#include "engine/api/experimental/cast.h"

#include "engine/api/access.h"
#include "engine/core/conversion.h"

namespace twinfer::experimental {

using engine::ApiAccess;

Tensor cast(const Runtime& runtime, const Tensor& tensor, ElementType type) {
  engine::checked_argument_bytes(type, tensor.shape());
  return ApiAccess::wrap(engine::converted(*ApiAccess::unwrap(runtime)->allocator(),
                                           ApiAccess::unwrap(tensor).view(), type));
}

}  // namespace twinfer::experimental
