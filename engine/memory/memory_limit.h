#pragma once

#include "engine/core/allocator.h"

namespace twinfer::engine {

/// Ends an error's message, where it is so.
inline constexpr const char* kFitsWithoutWinograd =
    "; that would fit without Winograd's larger weights: set winograd to false, or pass "
    "--no-winograd";

/// An allocator that keeps what is alive of its buffers within `limit` bytes. For a limit of zero,
/// it is the source itself.
std::shared_ptr<Allocator> with_memory_limit(std::shared_ptr<Allocator> source, size_t limit);

}  // namespace twinfer::engine
