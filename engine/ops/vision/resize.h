#pragma once

#include "engine/ops/operator.h"
#include "engine/ops/vision/interpolation.h"

namespace twinfer::engine {

/// The axes that a Resize's scales, sizes and region speak of, counted from the front.
PerAxis<int64_t> resized_axes(const Attributes& attributes, size_t rank);

/// Gives the stencil of each output along an axis.
using StencilOf = FunctionRef<void(int64_t index, Stencil& stencil)>;
/// Makes every slice of `to` along the axis a weighted sum of those of `from`. A stencil has at
/// most `most_taps`.
using InterpolateAlong = FunctionRef<void(size_t axis, double most_taps, StencilOf,
                                          const TensorView& from, const TensorView& to)>;

/// Every mode is separable, so this takes one axis at a time. Between those, an image that is
/// interpolated has `type`.
void resize_by_axis(const Invocation& call, ElementType type, InterpolateAlong interpolate);

}  // namespace twinfer::engine
