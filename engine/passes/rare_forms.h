// Rare forms of common operators. Each is rewritten, so that no later pass or layer meets one.
#pragma once

#include "engine/passes/rewriter.h"

namespace twinfer::engine {

/// Since opset 29, the first factor may have any rank.
inline bool is_gemm_of_any_rank(const Node& node) {
  if (node.opset < 29 || !is(&node, "Gemm")) return false;
  const std::optional<Dims>& shape = node.inputs[0]->info.shape;
  return shape ? shape->size() != 2 : !node.attributes.flag("transA");
}

inline bool scatters_mean(const Node& node) {
  return node.op->name.starts_with("Scatter") && node.attributes.text("reduction", "") == "mean";
}

/// Rewrites those two, and casts, quantization and moves of the types that `is_rare` names. The
/// node's rules have not been applied. True if it is replaced; it may also be changed in place.
bool rewrite_rare_form(Rewriter& rewriter, Node& node);

}  // namespace twinfer::engine
