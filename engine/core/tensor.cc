#include "engine/core/tensor.h"

#include <cstring>

#include "engine/core/strided_walk.h"

namespace twinfer::engine {

std::span<std::byte> TensorView::bytes() const {
  const size_t count = size();
  const bool has_text = type == ElementType::string && data && count > 0;
  return {data, byte_size(type, count) + (has_text ? as<uint32_t>()[count - 1] : 0)};
}

Tensor::Tensor() = default;
Tensor::Tensor(const Tensor&) = default;
Tensor::Tensor(Tensor&&) noexcept = default;
Tensor& Tensor::operator=(const Tensor&) = default;
Tensor& Tensor::operator=(Tensor&&) noexcept = default;
Tensor::~Tensor() = default;

Tensor::Tensor(Allocator& allocator, ElementType type, ShapeView shape)
    : type_(type), shape_(shape), buffer_(allocator.allocate(checked_byte_size(type, shape))) {
  if (type == ElementType::string) std::fill_n(as<uint32_t>(), size(), 0);
}

Tensor::Tensor(Buffer buffer, ElementType type, ShapeView shape)
    : type_(type), shape_(shape), buffer_(std::move(buffer)) {}

Tensor Tensor::reshaped(ShapeView shape) const {
  Tensor result = *this;
  result.shape_ = shape;
  return result;
}

Tensor zeros(Allocator& allocator, ElementType type, ShapeView shape) {
  Tensor tensor(allocator, type, shape);
  std::memset(tensor.bytes().data(), 0, tensor.bytes().size());
  return tensor;
}

void transpose(const TensorView& from, const Permutation& permutation, std::byte* to) {
  const Shape shape = permuted(Shape(from.shape), permutation);
  copy_strided({shape, from.width(), from.data, permuted(dense_strides(from.shape), permutation),
                to, dense_strides(shape)});
}

}  // namespace twinfer::engine
