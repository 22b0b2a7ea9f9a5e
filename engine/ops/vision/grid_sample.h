#pragma once

#include "engine/graph/attributes.h"
#include "engine/ops/vision/interpolation.h"

namespace twinfer::engine {

/// How a GridSample reads its image.
struct GridSampling {
  /// Throws if an attribute is wrong.
  explicit GridSampling(const Attributes& attributes);

  template <class Real>
  [[nodiscard]] Real position(Real coordinate, int64_t size) const {
    const auto length = static_cast<Real>(size);
    return aligns_corners ? (coordinate + 1) / 2 * (length - 1)
                          : ((coordinate + 1) * length - 1) / 2;
  }

  bool aligns_corners;
  Filter filter;
  Border border;
};

}  // namespace twinfer::engine
