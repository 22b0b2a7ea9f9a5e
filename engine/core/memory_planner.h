// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

namespace twinfer {

/// How the tensors between nodes are laid out. It never changes a result.
enum class MemoryPlanner {
  offset,  // In one arena, packed by lifetime. It takes the least memory.
  blob,    // In separate buffers that are reused, so no piece is larger than one tensor.
};

}  // namespace twinfer
