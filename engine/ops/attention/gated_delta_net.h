// onnxruntime's GatedDeltaNet, for samples of one length: LinearAttention, after its gates.
#pragma once

#include "engine/ops/expansion.h"

namespace twinfer::engine {

void gated_delta_net_type(const Inference& node);
bool expand_gated_delta_net(Expansion& graph, const Node& node);

}  // namespace twinfer::engine
