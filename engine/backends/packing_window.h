#pragma once

#include <cstdint>

namespace twinfer::engine {

/// Which of a graph's dense layers keep a packed copy of their weights: those whose middle lies in
/// a range of bytes, counted over all in order. The rest pack as they run, with the same bits. That
/// is slower, but spares a second copy to a caller who holds the weights anyway.
struct PackingWindow {
  uint64_t first = 0;
  uint64_t end = UINT64_MAX;
  uint64_t counted = 0;

  /// Counts the next layer's weights.
  bool admits(uint64_t bytes) {
    counted += bytes;
    return counted - bytes / 2 >= first && counted - bytes / 2 < end;
  }
};

}  // namespace twinfer::engine
