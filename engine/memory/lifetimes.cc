#include "engine/memory/lifetimes.h"

#include <algorithm>

namespace twinfer::engine {

std::vector<Block*> largest_first(std::span<Block> blocks) {
  std::vector<Block*> sorted;
  for (Block& block : blocks) {
    const auto is_larger = [](const Block* a, const Block* b) { return a->bytes > b->bytes; };
    sorted.insert(std::ranges::upper_bound(sorted, &block, is_larger), &block);
  }
  return sorted;
}

size_t peak_live_bytes(std::span<const Block> blocks) {
  std::vector<size_t> changes;  // At each step. A decrease wraps round.
  for (const Block& block : blocks) {
    changes.resize(std::max(changes.size(), block.last_step + 2));
    changes[block.first_step] += block.bytes;
    changes[block.last_step + 1] -= block.bytes;
  }
  size_t live = 0;
  size_t peak = 0;
  for (const size_t change : changes) peak = std::max(peak, live += change);
  return peak;
}

}  // namespace twinfer::engine
