#include "engine/core/shape.h"

#include "engine/core/element_traits.h"
#include "engine/core/message.h"

namespace twinfer::engine {

size_t checked_byte_size(ElementType type, ShapeView shape) {
  if (shape.size() > kMaxRank) fail_rank_limit();
  // Zeros are left out, so that the strides of an empty tensor cannot overflow either.
  int64_t extent = 1;
  for (const int64_t size : shape) {
    if (size < 0) reject({"shape ", shape, " has a negative dimension"});
    if (size > kMaxElements / extent) {
      fail(ErrorCode::limit_exceeded, {"shape ", shape, " has more than 2^40 elements"});
    }
    if (size > 0) extent *= size;
  }
  if (extent * static_cast<int64_t>(width_of(type)) > PTRDIFF_MAX) {
    fail(ErrorCode::out_of_memory, {"a tensor of shape ", shape, " does not fit in memory"});
  }
  return byte_size(type, element_count(shape));
}

size_t element_count(ShapeView shape) {
  size_t count = 1;
  for (const int64_t size : shape) count *= static_cast<size_t>(size);
  return count;
}

Strides dense_strides(ShapeView shape) {
  Strides strides(shape.size());
  ptrdiff_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= static_cast<ptrdiff_t>(shape[axis]);
  }
  return strides;
}

Strides broadcast_strides(ShapeView shape, size_t rank) {
  const Strides dense = dense_strides(shape);
  Strides strides(rank - shape.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(shape[axis] == 1 ? 0 : dense[axis]);
  }
  return strides;
}

Permutation identity_permutation(size_t rank) {
  Permutation permutation;
  for (size_t axis = 0; axis < rank; ++axis) permutation.push_back(static_cast<int64_t>(axis));
  return permutation;
}

Permutation inverse(const Permutation& permutation) {
  Permutation result(permutation.size());
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    result[static_cast<size_t>(permutation[axis])] = static_cast<int64_t>(axis);
  }
  return result;
}

}  // namespace twinfer::engine
