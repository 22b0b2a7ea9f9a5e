#pragma once

#include <cstddef>
#include <span>

namespace twinfer::engine {

/// Memory that must hold from one step to another, both included.
struct Block {
  size_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
  size_t offset = 0;
};

/// Gives each block an aligned offset in one arena, so that no two that live at once overlap.
/// Returns the arena's size. Its time grows with the square of the count.
size_t assign_offsets(std::span<Block> blocks);

}  // namespace twinfer::engine
