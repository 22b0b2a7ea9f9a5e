// The layers that a lite wasm module lacks: those of ops/rare_catalog.cc, for Arm, and for the
// quantizer.
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {

std::unique_ptr<Layer> make_rare_layer(const Node& node, const Cpu& cpu) {
  for (const auto make : {make_cache_extension, make_forest, make_half_layer, make_dot_depthwise}) {
    if (auto layer = make(node, cpu)) return layer;
  }
  if (node.output()->info.type != ElementType::float32) return nullptr;
  for (const auto make : {make_block_matmul, make_cached_attention, make_group_query, make_rotary,
                          make_linear_attention, make_experts, make_grid_sample, make_roi_align,
                          make_unpacked_dense}) {
    if (auto layer = make(node, cpu)) return layer;
  }
  return nullptr;
}

}  // namespace twinfer::engine
