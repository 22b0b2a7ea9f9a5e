#include "engine/memory/offset_planner.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/core/allocator.h"
#include "engine/core/error.h"

namespace twinfer::engine {
namespace {

TEST(OffsetPlanner, ReusesWhatIsNoLongerLive) {
  const struct {
    const char* name;
    std::vector<Block> blocks;
    size_t arena;
  } kCases[] = {
      {"nothing", {}, 0},
      {"one after another", {{640, 0, 0}, {128, 1, 1}, {640, 2, 2}}, 640},
      {"sharing one step", {{640, 0, 1}, {128, 1, 2}}, 768},
      {"a chain", {{640, 0, 1}, {640, 1, 2}, {640, 2, 3}, {640, 3, 4}}, 1280},
      {"two in the place of one", {{640, 0, 0}, {512, 0, 1}, {320, 1, 1}, {320, 1, 1}}, 1152},
  };
  for (auto [name, blocks, arena] : kCases) EXPECT_EQ(assign_offsets(blocks), arena) << name;
}

TEST(OffsetPlanner, TriesAgainWhenLargestFirstLeavesAGap) {
  // Largest first puts both ends at 0, and so stacks the middle two above one: 11 units, not 8.
  constexpr size_t kUnit = 4096;
  std::vector<Block> chain{
      {5 * kUnit, 0, 1}, {3 * kUnit, 1, 2}, {3 * kUnit, 2, 3}, {5 * kUnit, 3, 4}};
  EXPECT_EQ(assign_offsets(chain), 8 * kUnit);
}

TEST(OffsetPlanner, NeverOverlapsLiveBlocks) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a test repeats.
  for (int round = 0; round < 200; ++round) {
    std::vector<Block> blocks(random() % 30);
    for (Block& block : blocks) {
      block.bytes = random() % 8 == 0 ? 0 : random() % 1000;
      block.first_step = random() % 20;
      block.last_step = block.first_step + random() % 6;
    }
    const size_t arena = assign_offsets(blocks);
    for (const Block& a : blocks) {
      ASSERT_EQ(a.offset % Allocator::kAlignment, 0U);
      ASSERT_LE(a.offset + a.bytes, arena);
      for (const Block& b : blocks) {
        const bool meet =
            std::max(a.first_step, b.first_step) <= std::min(a.last_step, b.last_step);
        const bool overlap =
            std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
        ASSERT_FALSE(&a != &b && meet && overlap) << "round " << round;
      }
    }
  }
}

TEST(OffsetPlanner, RefusesAnArenaBeyondTheAddressSpace) {
  std::vector<Block> blocks(4, {PTRDIFF_MAX / 2, 0, 0});
  EXPECT_THROW(assign_offsets(blocks), Error);
}

}  // namespace
}  // namespace twinfer::engine
