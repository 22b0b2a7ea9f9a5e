#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {

void mark_coarse_signals(Graph& graph) {
  // By the id of each value.
  std::vector<uint8_t> is_upsampled(graph.values.size());
  std::vector<uint8_t> will_be(graph.values.size());
  for (const auto& node : graph.nodes) {
    uint8_t follows = is(&*node, affine::kConvTranspose) ? 1 : 0;
    for (const Value* input : node->inputs) follows |= input ? is_upsampled[input->id] : 0;
    for (const Value* output : node->outputs) is_upsampled[output->id] = follows;
  }
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    Node& node = *graph.nodes[i];
    uint8_t leads = is(&node, affine::kConvTranspose) ? 1 : 0;
    for (const Value* output : node.outputs) leads |= will_be[output->id];
    for (const Value* input : node.inputs) {
      if (input) will_be[input->id] |= leads;
    }
    if (is(&node, affine::kConv) && leads != 0 && is_upsampled[node.output()->id] == 0)
      node.attributes.set_integer(affine::kIsCoarse, 1);
  }
}

}  // namespace twinfer::engine
