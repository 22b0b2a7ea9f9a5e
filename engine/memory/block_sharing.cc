#include "engine/memory/block_sharing.h"

#include <algorithm>

namespace twinfer::engine {

BlockSharing::Place BlockSharing::add(size_t bytes, size_t step) {
  const Place place{entries_.size(), 0};
  entries_.push_back({{bytes, step, step}, place});
  return place;
}

void BlockSharing::read(Place place, size_t step) {
  Entry& entry = root(place);
  entry.block.last_step = std::max(entry.block.last_step, step);
  --entry.pending;
}

BlockSharing::Place BlockSharing::resolve(Place place) {
  while (entries_[place.block].parent.block != place.block) {
    const Place parent = entries_[place.block].parent;
    place = {parent.block, parent.offset + place.offset};
  }
  return place;
}

void BlockSharing::nest(Place part, Place within) {
  Entry& inner = root(part);
  Entry& outer = root(within);
  outer.block.first_step = std::min(outer.block.first_step, inner.block.first_step);
  outer.block.last_step = std::max(outer.block.last_step, inner.block.last_step);
  outer.pending += inner.pending;
  inner.parent = within;
}

std::vector<Block> BlockSharing::finish() {
  std::vector<Block> blocks;
  for (size_t i = 0; i < entries_.size(); ++i) {
    entries_[i].index = blocks.size();
    if (entries_[i].parent.block == i) blocks.push_back(entries_[i].block);
  }
  return blocks;
}

}  // namespace twinfer::engine
