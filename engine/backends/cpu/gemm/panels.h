#pragma once

#include <algorithm>

#include "engine/core/shape.h"

namespace twinfer::engine {

/// Shares a matrix's vectors evenly among panels, so that none is much narrower than a tile.
class Panels {
 public:
  Panels(size_t lanes, size_t tile_vectors, size_t columns) : lanes_(lanes) {
    const size_t vectors = ceil_div(columns, lanes_);
    count_ = ceil_div(vectors, tile_vectors);
    narrow_vectors_ = count_ > 0 ? vectors / count_ : 0;
    wide_count_ = vectors - narrow_vectors_ * count_;
  }

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] size_t vectors(size_t panel) const {
    return narrow_vectors_ + (panel < wide_count_ ? 1 : 0);
  }
  [[nodiscard]] size_t width(size_t panel) const { return vectors(panel) * lanes_; }
  [[nodiscard]] size_t first_column(size_t panel) const {
    return (panel * narrow_vectors_ + std::min(panel, wide_count_)) * lanes_;
  }

 private:
  size_t lanes_;
  size_t count_;
  size_t narrow_vectors_;
  size_t wide_count_;
};

/// The size of the fewest equal parts of `count` that are at most `most`.
inline size_t even_share(size_t count, size_t most) {
  return count <= most ? count : ceil_div(count, ceil_div(count, most));
}

}  // namespace twinfer::engine
