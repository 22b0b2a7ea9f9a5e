// The type and shape rules that many operators share.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// Every output has the first input's type.
void like_first(const Inference& node);
/// The same, and all inputs have that type.
void all_alike(const Inference& node);
/// The same, and it is not bool.
void all_numeric(const Inference& node);
/// The same, and it is a floating type.
void all_floating(const Inference& node);
/// The same as `like_first`, and that type is floating.
void first_floating(const Inference& node);
/// Every output has the first input's type, and each input has some floating type.
void each_floating(const Inference& node);

/// Adds nothing to what the type rule gave.
void no_shape(const Inference& node);
/// The output has the first input's shape.
void same_shape(const Inference& node);
/// The output has the shape to which all inputs broadcast.
void broadcast_shape(const Inference& node);

/// NumPy's broadcasting.
Dims broadcast(const Dims& a, const Dims& b);
/// Throws unless `from` can broadcast to `to`, and leave it as it is.
void require_broadcast_to(const Dims& from, const Dims& to, const char* what);
/// The better known of two dimensions that must be equal. Throws if they cannot be.
Dim unify(const Dim& a, const Dim& b, const char* what);
/// Throws unless an input, if it is given, has this shape.
void require_shape(const Inference& node, size_t input, const Dims& shape, const char* what);
/// Throws unless an input, if it is given, has one element.
void require_scalar(const Inference& node, size_t input, const char* what);
void require_rank_at_least(const Inference& node, size_t input, size_t rank);

/// An axis that may count from the end. Throws if it is out of range.
size_t resolve_axis(int64_t axis, size_t rank);
/// For each axis, whether it is listed. Throws if one is listed twice.
PerAxis<bool> axis_set(std::span<const int64_t> axes, size_t rank);

/// A dense tensor seen as [outer, length, inner], where `length` spans axes `first` to `last - 1`.
struct AxisSplit {
  AxisSplit(ShapeView shape, size_t first, size_t last);
  size_t outer;
  size_t length;
  size_t inner;
};

}  // namespace twinfer::engine
