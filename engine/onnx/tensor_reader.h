#pragma once

#include "engine/graph/graph.h"
#include "engine/onnx/message_walker.h"

namespace twinfer::engine {

/// Makes `value` the constant that a TensorProto holds, and gives it the tensor's name if it has
/// none. A large one stays in the walker's source until it is needed.
void read_constant(MessageWalker& walker, ByteRange range, Allocator& allocator, Value& value);

}  // namespace twinfer::engine
