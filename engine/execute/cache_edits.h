#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// A journal of the changes that a run makes in place to key-value caches, so that they can be
/// undone if it fails.
class CacheEdits {
 public:
  /// Moves rows apart, to make room at the end of each for a Concat along `axis`. `after` gives the
  /// longer shape, for which the memory of `before` has room.
  void spread(const TensorView& before, const TensorView& after, size_t axis);
  /// Saves what a TensorScatter is about to overwrite.
  void save(const Node& scatter, const Operands& operands);

  void undo() const;
  void keep() { edits_.clear(); }

 private:
  /// One change to undo: rows that were moved apart, or `old_bytes` that were overwritten and are
  /// saved in `saved_`.
  struct Edit {
    std::byte* data;
    size_t old_bytes;
    size_t new_bytes = 0;
    size_t rows = 0;
    size_t saved_at = 0;
  };

  std::vector<Edit> edits_;
  std::vector<std::byte> saved_;
};

}  // namespace twinfer::engine
