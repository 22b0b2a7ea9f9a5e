#include "engine/memory/offset_planner.h"

#include <vector>

#include "engine/core/allocator.h"
#include "engine/core/message.h"
#include "engine/core/shape.h"

namespace twinfer::engine {
namespace {

constexpr int kMostRetries = 8;

/// Puts each block in turn into the lowest gap that holds it. Gives the one that ends highest.
Block* place_in_order(std::span<Block* const> order) {
  std::vector<Block*> by_offset;
  Block* highest = order[0];
  for (Block* block : order) {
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
    if (offset + block->bytes > highest->offset + highest->bytes) highest = block;
  }
  return highest;
}

}  // namespace

size_t assign_offsets(std::span<Block> blocks) {
  if (blocks.empty()) return 0;
  const size_t peak = peak_live_bytes(blocks);
  const size_t good_enough = peak + peak / 32 + 16 * Allocator::kAlignment;
  // Placing the largest first is usually optimal. If it is not, the block that ended highest is
  // moved to the front, and the placing is tried again.
  std::vector<Block*> order = largest_first(blocks);
  std::vector<Block> best;
  size_t least = SIZE_MAX;
  for (int retry = 0; retry <= kMostRetries && (retry == 0 || least > good_enough); ++retry) {
    Block* highest = place_in_order(order);
    if (highest->offset + highest->bytes < least) {
      least = highest->offset + highest->bytes;
      best.assign(blocks.begin(), blocks.end());
    }
    const auto at = std::ranges::find(order, highest);
    std::rotate(order.begin(), at, at + 1);
  }
  std::ranges::copy(best, blocks.begin());
  return least;
}

}  // namespace twinfer::engine
