#pragma once

#include "engine/memory/lifetimes.h"

namespace twinfer::engine {

/// Gives each block an aligned offset in one arena, so that no two that live at once overlap.
/// Returns the arena's size. Its time grows with the square of the count.
size_t assign_offsets(std::span<Block> blocks);

}  // namespace twinfer::engine
