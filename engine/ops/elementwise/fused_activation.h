// Converts between graph nodes and the Activation that a kernel can fuse.
#pragma once

#include "engine/core/activation.h"
#include "engine/graph/graph.h"

namespace twinfer::engine {

/// What a node computes, if it is an activation whose parameters are constant.
std::optional<Activation> activation_of(const Node& node);

/// Elu and Selu are `gamma * (x < 0 ? alpha * (exp(x) - 1) : x)`.
struct EluFactors {
  float alpha;
  float gamma;
};
EluFactors elu_factors(const Node& node);

/// True if it is a clamp, or does nothing. Kernels apply that in their registers.
inline bool is_clamp_at_most(const Activation& activation) {
  return activation.kind <= Activation::Kind::clamp && activation.scale == 1 &&
         activation.shift == 0;
}

/// Passes copy a node's attributes onto the fused node, so the reader drops any of this name.
inline constexpr std::string_view kFusedActivation = "twinfer.activation";

/// The activation that a fused node ends with.
Activation fused_activation(const Attributes& attributes, std::string_view name = kFusedActivation);
void set_fused_activation(Attributes& attributes, const Activation& activation,
                          std::string_view name = kFusedActivation);

/// The one element of a floating-point constant that has just one.
std::optional<float> scalar_of(const Value* value);

}  // namespace twinfer::engine
