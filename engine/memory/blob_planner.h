#pragma once

#include "engine/memory/lifetimes.h"

namespace twinfer::engine {

/// Gives each block a whole buffer, which blocks that never live at once share. Returns the
/// buffers' sizes. It takes more memory than one arena, but no piece is larger than a tensor.
std::vector<size_t> assign_blobs(std::span<Block> blocks);

}  // namespace twinfer::engine
