#pragma once

#include "engine/graph/dim.h"

namespace twinfer::engine {

/// The shape of NumPy's matmul. Throws if the two cannot be multiplied.
Dims matmul_shape(const Dims& a, const Dims& b);

/// One MatMul, as a batch of [rows, depth] x [depth, columns].
struct MatrixBatch {
  MatrixBatch(ShapeView a, ShapeView b, ShapeView output);

  size_t rows;
  size_t depth;
  size_t columns;
  Shape batch;
  Strides a_strides;  // Along the batch's axes, in matrices.
  Strides b_strides;
};

}  // namespace twinfer::engine
