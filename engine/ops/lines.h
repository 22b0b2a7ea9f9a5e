#pragma once

#include "engine/ops/rules.h"

namespace twinfer::engine {

/// Enumerates the lines of a tensor along one axis. The tensor is seen as [outer, length, inner].
struct Lines {
  explicit Lines(const AxisSplit& split)
      : count(split.outer * split.inner), length(split.length), step(split.inner) {}
  /// Throws if the axis is out of range.
  Lines(ShapeView shape, int64_t axis)
      : Lines({shape, resolve_axis(axis, shape.size()), resolve_axis(axis, shape.size()) + 1}) {}

  /// The index of a line's first element.
  [[nodiscard]] size_t first(size_t line) const {
    return line / step * length * step + line % step;
  }

  size_t count;
  size_t length;
  size_t step;
};

}  // namespace twinfer::engine
