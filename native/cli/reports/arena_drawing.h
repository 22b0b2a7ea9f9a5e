#pragma once

#include "engine/api/experimental/inspection.h"

namespace twinfer::cli {

/// A map of the arena, with steps across and offsets upwards. Empty if there are no blocks.
std::string draw_arena(const experimental::RunInspection& run);

}  // namespace twinfer::cli
