#include "engine/core/tensor.h"

#include "engine/core/strided_walk.h"

namespace twinfer::engine {

Tensor::Tensor() = default;
Tensor::Tensor(const Tensor&) = default;
Tensor::Tensor(Tensor&&) noexcept = default;
Tensor& Tensor::operator=(const Tensor&) = default;
Tensor& Tensor::operator=(Tensor&&) noexcept = default;
Tensor::~Tensor() = default;

Tensor::Tensor(Allocator& allocator, ElementType type, ShapeView shape)
    : type_(type), shape_(shape), buffer_(allocator.allocate(checked_byte_size(type, shape))) {}

Tensor Tensor::reshaped(ShapeView shape) const {
  Tensor result = *this;
  result.shape_ = shape;
  return result;
}

void transpose(const TensorView& from, const Permutation& permutation, std::byte* to) {
  const Shape shape = permuted(Shape(from.shape), permutation);
  copy_strided(shape, from.width(), from.data, permuted(dense_strides(from.shape), permutation), to,
               dense_strides(shape));
}

}  // namespace twinfer::engine
