#pragma once

#include "engine/memory/lifetimes.h"

namespace twinfer::engine {

/// Tracks the lifetimes of memory blocks that several tensors share: views, results computed in
/// place, and the inputs of a Concat.
class BlockSharing {
 public:
  struct Place {
    size_t block;
    size_t offset;
  };

  /// New memory, first written in this step.
  Place add(size_t bytes, size_t step);
  /// Counts reads that are still to come.
  void expect_reads(Place place, size_t count) { root(place).pending += count; }
  /// One of them happens, in this step.
  void read(Place place, size_t step);
  /// One of them turns out to need no step.
  void forgo_read(Place place) { --root(place).pending; }

  [[nodiscard]] size_t pending_reads(Place place) { return root(place).pending; }
  /// True if this many bytes at this place fill its whole block.
  [[nodiscard]] bool is_whole(Place place, size_t bytes) {
    return root(place).block.bytes == bytes;
  }
  /// The same place, in the outermost block that holds it.
  [[nodiscard]] Place resolve(Place place);
  /// Moves the block of `part` inside another block, at `within`.
  void nest(Place part, Place within);

  /// The outermost blocks. `index_of` then finds a resolved place among them.
  std::vector<Block> finish();
  [[nodiscard]] size_t index_of(Place resolved) const { return entries_[resolved.block].index; }

 private:
  struct Entry {
    Block block;
    Place parent;  // Itself, if it is outermost.
    size_t pending = 0;
    size_t index = 0;
  };

  Entry& root(Place place) { return entries_[resolve(place).block]; }

  std::vector<Entry> entries_;
};

}  // namespace twinfer::engine
