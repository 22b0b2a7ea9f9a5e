#pragma once

#include "engine/ops/rules.h"

namespace twinfer::engine {

/// The data's shape, with that of the indices in place of one axis.
Dims gathered_shape(const Dims& data, size_t axis, const Dims& indices);

// Compress and Unique select some slices of their first input along the attribute `axis`.
// Without one, they select elements of the flattened input.

AxisSplit selection_split(const Attributes& attributes, ShapeView shape);
/// Copes with an input of unknown rank.
void set_selection_shape(const Inference& node);
/// Makes the first output. Throws at a bad index.
void produce_selection(const Production& call, const TensorView& indices);

}  // namespace twinfer::engine
