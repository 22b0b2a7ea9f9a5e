#include "engine/ops/indexing.h"

#include "engine/core/strided_walk.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

[[noreturn]] void reject_indices(const Inference& node) {
  reject({"indices of shape ", to_text(node.shape(1)), " do not fit data of shape ",
          to_text(node.shape(0))});
}

}  // namespace

size_t resolve_index(int64_t index, size_t length) {
  const auto count = static_cast<int64_t>(length);
  if (index < -count || index >= count) {
    reject({"index ", index, " is out of range for a dimension of ", count});
  }
  return static_cast<size_t>(index < 0 ? index + count : index);
}

void require_index_type(const Inference& node, size_t input, const char* what) {
  if (node.has(input) && !is_index(node.type(input))) {
    reject({what, " must be int64 or int32, not ", node.type(input)});
  }
}

Dims indexed_elements_shape(const Inference& node) {
  const Dims& data = node.shape(0);
  const Dims& indices = node.shape(1);
  const size_t axis = resolve_axis(node.attributes.integer("axis", 0), data.size());
  if (indices.size() != data.size()) reject_indices(node);
  for (size_t i = 0; i < data.size(); ++i) {
    const bool is_known = indices[i].is_constant() && data[i].is_constant();
    if (i != axis && is_known && indices[i].value() > data[i].value()) reject_indices(node);
  }
  return indices;
}

void for_indexed_elements(const Invocation& call, RunVisitor visit) {
  const ShapeView shape = call.inputs[0].shape;
  const TensorView& indices = call.inputs[1];
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), shape.size());
  Strides strides = dense_strides(shape);
  const auto stride = static_cast<size_t>(strides[axis]);
  strides[axis] = 0;
  size_t i = 0;
  StridedWalk(indices.shape, {strides}).for_each_element([&](const StridedWalk::Offsets& at) {
    const size_t index = resolve_index(index_at(indices, i), static_cast<size_t>(shape[axis]));
    visit(static_cast<size_t>(at[0]) + index * stride, i++, 1);
  });
}

std::optional<Dims> indexed_slices_shape(const Inference& node) {
  const Dims& data = node.shape(0);
  Dims shape = node.shape(1);
  const int64_t batch_axes = node.attributes.integer("batch_dims", 0);
  if (data.empty() || shape.empty()) reject_indices(node);
  if (batch_axes < 0 || batch_axes >= std::min(std::ssize(data), std::ssize(shape))) {
    reject({"batch_dims is ", batch_axes, ", but must be from 0 to below both inputs' ranks"});
  }
  for (size_t i = 0; i < static_cast<size_t>(batch_axes); ++i) {
    shape[i] = unify(shape[i], data[i], "the batch dimensions");
  }
  if (!shape.back().is_constant()) return std::nullopt;
  const int64_t indexed_axes = batch_axes + shape.back().value();
  if (indexed_axes > std::ssize(data)) reject_indices(node);
  shape.pop_back();
  for (auto i = static_cast<size_t>(indexed_axes); i < data.size(); ++i) shape.push_back(data[i]);
  return shape;
}

void for_indexed_slices(const Invocation& call, RunVisitor visit) {
  const ShapeView shape = call.inputs[0].shape;
  const TensorView& indices = call.inputs[1];
  const auto batch_axes = static_cast<size_t>(call.attributes.integer("batch_dims", 0));
  const AxisSplit rows(indices.shape, batch_axes, indices.shape.size() - 1);
  const size_t slice = element_count(shape.subspan(batch_axes + rows.inner));
  for (size_t row = 0; row < rows.outer * rows.length; ++row) {
    size_t position = row / rows.length;
    for (size_t k = 0; k < rows.inner; ++k) {
      const auto length = static_cast<size_t>(shape[batch_axes + k]);
      position = position * length + resolve_index(index_at(indices, row * rows.inner + k), length);
    }
    visit(position * slice, row * slice, slice);
  }
}

}  // namespace twinfer::engine
