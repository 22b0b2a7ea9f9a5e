#pragma once

#include "engine/core/byte_source.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Reads an ONNX model. Only its inputs and constants have types and shapes yet. Large constants
/// are read from `source` later, so it must last until loading ends.
Graph read_model(const ByteSource& source, std::shared_ptr<Allocator> allocator);

}  // namespace twinfer::engine
