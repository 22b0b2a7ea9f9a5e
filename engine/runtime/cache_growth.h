#pragma once

#include "engine/core/tensor.h"

namespace twinfer::engine {

/// A cache that a model extends with Concat, such as a decoder's keys, growing within its own
/// buffer. Its rows move apart to make room, and move back if the run fails.
class CacheGrowth {
 public:
  /// `before` and `after` are dense tensors of `rows` rows in the same memory.
  CacheGrowth(const TensorView& before, const TensorView& after, size_t rows);

  void spread() const;
  void undo() const;

 private:
  std::byte* data_;
  size_t rows_;
  size_t old_row_bytes_;
  size_t new_row_bytes_;
};

}  // namespace twinfer::engine
