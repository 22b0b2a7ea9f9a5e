// Finds the elements that a tensor of indices names, for the Gather and Scatter families.
#pragma once

#include <cstring>

#include "engine/core/function_ref.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {

/// An index that may count from the end. Throws if it is out of range.
size_t resolve_index(int64_t index, size_t length);

/// Throws unless an input, if it is given, is int64 or int32.
void require_index_type(const Inference& node, size_t input, const char* what);

/// An element of a tensor that is int64 or int32.
inline int64_t index_at(const TensorView& indices, size_t i) {
  return indices.type == ElementType::int64 ? indices.as<int64_t>()[i] : indices.as<int32_t>()[i];
}

/// memcpy, without the cost of a call where the bytes are one element.
inline void copy_bytes(std::byte* to, const std::byte* from, size_t count) {
  if (count == 4) {
    std::memcpy(to, from, 4);
  } else if (count == 8) {
    std::memcpy(to, from, 8);
  } else if (count == 1) {
    *to = *from;
  } else {
    std::memcpy(to, from, count);
  }
}

/// Called for each run of `count` contiguous elements, with its offset in the data, and its offset
/// in the gather's output or the scatter's updates.
using RunVisitor = FunctionRef<void(size_t in_data, size_t in_runs, size_t count)>;

// In both forms, input 0 is the data and input 1 the indices. The rule gives the runs' shape.

/// Each index stands for its own position's coordinate along the attribute `axis`.
Dims indexed_elements_shape(const Inference& node);
void for_indexed_elements(const Invocation& call, RunVisitor visit);

/// Each row of indices gives the coordinates that follow the attribute `batch_dims`.
/// The shape is absent if the length of a row is not known.
std::optional<Dims> indexed_slices_shape(const Inference& node);
void for_indexed_slices(const Invocation& call, RunVisitor visit);

}  // namespace twinfer::engine
