#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

enum StftInput : size_t { kSignal, kFrameStep, kWindow, kFrameLength };

/// The axis that a DFT transforms.
size_t dft_axis(const Node& node, std::optional<int64_t> given, size_t rank);

}  // namespace twinfer::engine
