#include "engine/memory/blob_planner.h"

#include <algorithm>

namespace twinfer::engine {

std::vector<size_t> assign_blobs(std::span<Block> blocks) {
  const std::vector<Block*> order = largest_first(blocks);
  std::vector<size_t> sizes;
  // For each buffer, the last block that was refused it because their lifetimes overlap.
  std::vector<const Block*> refused;
  for (size_t i = 0; i < order.size(); ++i) {
    Block& block = *order[i];
    for (const Block* earlier : std::span(order).first(i)) {
      if (earlier->meets(block)) refused[earlier->buffer] = &block;
    }
    block.buffer = 0;
    while (block.buffer < sizes.size() && refused[block.buffer] == &block) ++block.buffer;
    if (block.buffer < sizes.size()) continue;
    sizes.push_back(block.bytes);
    refused.push_back(nullptr);
  }
  return sizes;
}

}  // namespace twinfer::engine
