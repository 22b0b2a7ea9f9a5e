// Joins and parts lists of tensors, for sequences and loops.
#pragma once

#include <vector>

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// For the rules of operators that use what follows, which copies elements of one width.
void refuse_strings(ElementType type);

/// Joins at least one tensor along an axis, which may be new. Throws if their shapes do not fit.
Tensor join(Allocator& allocator, std::span<const Tensor> parts, int64_t axis, bool is_new_axis);

/// Gathers tensors of one shape along a new axis. It keeps only their elements.
class Stack {
 public:
  /// Throws if the shape differs from the first one's.
  void push(Allocator& allocator, const Tensor& part);
  [[nodiscard]] bool is_empty() const { return count_ == 0; }
  /// Of a stack that is not empty.
  [[nodiscard]] Tensor joined(Allocator& allocator, int64_t axis, bool is_reversed) const;

 private:
  Tensor room_;  // Its first axis has the capacity.
  int64_t count_ = 0;
};

/// A copy of `count` indices of an axis, from `first` on. Without `count`, one index and no axis.
Tensor part_of(Allocator& allocator, const TensorView& whole, size_t axis, int64_t first,
               std::optional<int64_t> count);

}  // namespace twinfer::engine
