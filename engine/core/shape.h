// Concrete shapes, and the strides that walk them.
#pragma once

#include <cstdint>
#include <span>

#include "engine/core/element_type.h"
#include "engine/core/per_axis.h"

namespace twinfer::engine {

using Shape = PerAxis<int64_t>;
using ShapeView = std::span<const int64_t>;
/// In elements.
using Strides = PerAxis<ptrdiff_t>;
/// Axis `i` of the result is axis `permutation[i]` of the source.
using Permutation = PerAxis<int64_t>;

/// The most elements in a tensor, and in any one of its dimensions.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

/// The bytes of such a tensor. Throws if the shape is negative or too large to hold.
size_t checked_byte_size(ElementType type, ShapeView shape);

/// For a shape that has passed checked_byte_size.
size_t element_count(ShapeView shape);

Strides dense_strides(ShapeView shape);

/// Strides that read a dense tensor of `shape` as if it were broadcast to `rank` axes.
Strides broadcast_strides(ShapeView shape, size_t rank);

template <class List>
List permuted(const List& list, const Permutation& permutation) {
  List result;
  for (const int64_t axis : permutation) result.push_back(list[static_cast<size_t>(axis)]);
  return result;
}

Permutation identity_permutation(size_t rank);
Permutation inverse(const Permutation& permutation);

constexpr size_t ceil_div(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t round_up(size_t count, size_t unit) { return ceil_div(count, unit) * unit; }

}  // namespace twinfer::engine
