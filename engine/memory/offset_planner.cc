#include "engine/memory/offset_planner.h"

#include <vector>

#include "engine/core/allocator.h"
#include "engine/core/message.h"
#include "engine/core/shape.h"

namespace twinfer::engine {

size_t assign_offsets(std::span<Block> blocks) {
  // Largest first, each into the lowest gap that holds it.
  std::vector<Block*> by_offset;
  size_t arena = 0;
  for (Block* block : largest_first(blocks)) {
    size_t offset = 0;
    for (const Block* other : by_offset) {
      if (!block->meets(*other)) continue;
      if (offset + block->bytes <= other->offset) break;
      offset = std::max(offset, round_up(other->offset + other->bytes, Allocator::kAlignment));
    }
    if (offset > PTRDIFF_MAX - block->bytes) {
      fail(ErrorCode::out_of_memory, {"the tensors of this run do not fit in memory"});
    }
    block->offset = offset;
    by_offset.insert(std::ranges::upper_bound(by_offset, offset, {}, &Block::offset), block);
    arena = std::max(arena, offset + block->bytes);
  }
  return arena;
}

}  // namespace twinfer::engine
