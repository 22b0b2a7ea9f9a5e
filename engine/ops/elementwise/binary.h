#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// The type rule of bitwise operators: all inputs, and the output, have one integer type.
void all_integers(const Inference& node);

/// One function of two elements, for each kind of element.
struct BinaryFunction {
  double (*on_floats)(double, double);
  int64_t (*on_signed)(int64_t, int64_t);
  /// For uint64, on its bits. Null where the signed form gives the same.
  int64_t (*on_unsigned)(int64_t, int64_t) = nullptr;
};

/// Folds all the inputs into the output, from the left.
void combine(const Operands& call, const BinaryFunction& function);

}  // namespace twinfer::engine
