// The elements of the types that `is_rare` names. A page's first download has none of them.
#pragma once

#include "engine/core/tensor.h"

namespace twinfer::engine {

bool has_rare_types();

/// How a number becomes a float of 8 bits or fewer. It is rounded to nearest, ties to even.
struct Narrowing {
  enum class Exponent { up, down, nearest };

  /// Otherwise what is too large becomes infinity, or NaN in a type that has only that.
  bool saturates = true;
  /// How float8e8m0 rounds, which holds only powers of two.
  Exponent exponent = Exponent::up;
};

/// These throw for strings.
double read_rare_element(const TensorView& tensor, size_t index);
/// Elements that share a byte are to be written in order. What a 2-bit integer cannot hold
/// becomes zero, as ONNX's own tests of Cast expect.
void write_rare_element(double value, const TensorView& tensor, size_t index,
                        const Narrowing& narrowing = {});

}  // namespace twinfer::engine
