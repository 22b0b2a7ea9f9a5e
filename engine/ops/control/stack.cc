#include "engine/ops/control/stack.h"

#include "engine/core/strided_walk.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {

void refuse_strings(ElementType type) {
  if (type == ElementType::string) decline({"it cannot stack or split tensors of strings"});
}

Tensor join(Allocator& allocator, std::span<const Tensor> parts, int64_t axis, bool is_new_axis) {
  const size_t at = resolve_axis(axis, parts[0].shape().size() + (is_new_axis ? 1 : 0));
  const auto shape_of = [&](const Tensor& part) {
    Shape shape = part.shape();
    if (shape.size() != parts[0].shape().size()) return Shape();
    if (!is_new_axis) return shape;
    shape.push_back(1);
    std::rotate(shape.begin() + at, shape.end() - 1, shape.end());
    return shape;
  };

  Shape whole = shape_of(parts[0]);
  int64_t length = 0;
  for (const Tensor& part : parts) {
    const Shape shape = shape_of(part);
    length += whole[at] = shape[at];
    if (shape != whole) reject({"cannot join shapes ", parts[0].shape(), " and ", part.shape()});
  }
  whole[at] = length;

  Tensor result(allocator, parts[0].type(), whole);
  const Strides strides = dense_strides(whole);
  size_t offset = 0;
  for (const Tensor& part : parts) {
    if (part.size() == 0) continue;
    const Shape shape = shape_of(part);
    copy_strided({shape, part.view().width(), part.view().data, dense_strides(shape),
                  result.view().data + byte_size(part.type(), offset), strides});
    offset += static_cast<size_t>(shape[at] * strides[at]);
  }
  return result;
}

void Stack::push(Allocator& allocator, const Tensor& part) {
  const ShapeView each = room_ ? ShapeView(room_.shape()).subspan(1) : ShapeView(part.shape());
  if (Shape(each) != part.shape()) reject({"cannot join shapes ", each, " and ", part.shape()});
  const size_t bytes = part.bytes().size();
  const size_t used = static_cast<size_t>(count_) * bytes;
  if (!room_ || count_ == room_.shape()[0]) {
    Shape shape{count_ + count_ / 2 + 1};
    for (const int64_t size : each) shape.push_back(size);
    const Tensor larger(allocator, part.type(), shape);
    std::copy_n(room_.as<std::byte>(), used, larger.as<std::byte>());
    room_ = larger;
  }
  std::copy_n(part.as<std::byte>(), bytes, room_.as<std::byte>() + used);
  ++count_;
}

Tensor Stack::joined(Allocator& allocator, int64_t axis, bool is_reversed) const {
  Shape shape = room_.shape();
  shape[0] = count_;
  Strides strides = dense_strides(shape);
  const std::byte* first = room_.as<std::byte>();
  if (is_reversed) {
    first += byte_size(room_.type(), static_cast<size_t>((count_ - 1) * strides[0]));
    strides[0] = -strides[0];
  }
  Permutation order = identity_permutation(shape.size());
  std::rotate(order.begin(), order.begin() + 1,
              order.begin() + resolve_axis(axis, shape.size()) + 1);
  Tensor result(allocator, room_.type(), permuted(shape, order));
  if (result.size() == 0) return result;
  copy_strided({result.shape(), result.view().width(), first, permuted(strides, order),
                result.as<std::byte>(), dense_strides(result.shape())});
  return result;
}

Tensor part_of(Allocator& allocator, const TensorView& whole, size_t axis, int64_t first,
               std::optional<int64_t> count) {
  Shape shape = whole.shape;
  shape[axis] = count.value_or(1);
  const Tensor part(allocator, whole.type, shape);
  const Strides strides = dense_strides(whole.shape);
  if (part.size() > 0) {
    copy_strided({shape, whole.width(),
                  whole.data + byte_size(whole.type, static_cast<size_t>(first * strides[axis])),
                  strides, part.view().data, dense_strides(shape)});
  }
  if (!count) {
    std::shift_left(shape.begin() + axis, shape.end(), 1);
    shape.pop_back();
  }
  return part.reshaped(shape);
}

}  // namespace twinfer::engine
