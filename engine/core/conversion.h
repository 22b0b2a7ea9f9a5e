// Moves elements between their stored types and the two that plain code computes in: double for
// the floating types, int64_t for the rest (uint64 keeps its bits). One loop then serves all types.
#pragma once

#include <cstdint>

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// Reads `count` elements, `step` apart, from index `first` on.
void read_elements(const TensorView& tensor, ptrdiff_t first, ptrdiff_t step, size_t count,
                   double* to);
void read_elements(const TensorView& tensor, ptrdiff_t first, ptrdiff_t step, size_t count,
                   int64_t* to);

/// To an integer type, a double is truncated and saturated, and NaN becomes zero. So does
/// what 4 bits cannot hold, as ONNX's own tests of Cast expect.
void write_elements(const double* from, size_t count, const TensorView& tensor, size_t first);
/// To a narrower integer type, an integer wraps.
void write_elements(const int64_t* from, size_t count, const TensorView& tensor, size_t first);

template <class T>
T element_at(const TensorView& tensor, size_t index) {
  T element{};
  read_elements(tensor, static_cast<ptrdiff_t>(index), 1, 1, &element);
  return element;
}

/// Converts between two tensors of one size, as ONNX's Cast does. Strings can only be copied, by
/// `converted`.
void convert(const TensorView& from, const TensorView& to);
Tensor converted(Allocator& allocator, const TensorView& from, ElementType type);

/// Gives every NaN the one form in which it leaves the engine: quiet, positive, no payload.
void canonicalize_nans(const TensorView& tensor);

}  // namespace twinfer::engine
