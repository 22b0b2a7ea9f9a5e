#pragma once

#include "engine/passes/rewriter.h"

namespace twinfer::engine {

/// Makes MatMulNBits of a MatMul or Gemm whose dequantized weights have 4 bits, or have blocks
/// along the depth, so that they stay that small in memory. It leaves any other as it is.
void lower_block_weights(Rewriter& rewriter, const Node& node, size_t channel_axis);

}  // namespace twinfer::engine
