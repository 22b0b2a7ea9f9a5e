#pragma once

#include "engine/backends/cpu/conv/conv_layer.h"

namespace twinfer::engine {

/// The side of the tiles for Winograd's algorithm along both axes, or zero where it does not pay.
size_t winograd_tile(const Node& node, const ConvSpec& spec);

}  // namespace twinfer::engine
