#pragma once

#include "engine/ops/lines.h"

namespace twinfer::engine {

enum class Reduction { sum, mean, product, min, max, l1, l2, sum_square, log_sum, log_sum_exp };

/// A running total, after one more element of `type`. Integers wrap, and a NaN wins.
double fold(Reduction reduction, double total, double x, ElementType type);
int64_t fold(Reduction reduction, int64_t total, int64_t x, ElementType type);

/// For each axis, whether a node of the Reduce family reduces it. Absent unless loading can tell.
std::optional<PerAxis<bool>> constant_reduced_axes(const Node& node);

struct Extreme {
  bool is_max = true;
  bool is_last = false;  // Of several that are equal.
};

/// Where on a line, which is not empty, its largest or smallest element is.
size_t position_of(Extreme extreme, const TensorView& tensor, const Lines& lines, size_t line);

}  // namespace twinfer::engine
