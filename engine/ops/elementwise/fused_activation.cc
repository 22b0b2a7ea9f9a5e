#include "engine/ops/elementwise/fused_activation.h"

#include <limits>

#include "engine/ops/operator.h"

namespace twinfer::engine {
namespace {

using Kind = Activation::Kind;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

}  // namespace

std::optional<float> scalar_of(const Value* value) {
  const Tensor& tensor = value->info.constant;
  if (!tensor || tensor.size() != 1 || !is_floating(tensor.type())) return std::nullopt;
  return static_cast<float>(element_at<double>(tensor.view(), 0));
}

std::optional<Activation> activation_of(const Node& node) {
  const Attributes& attributes = node.attributes;
  if (is(&node, "Relu")) return Activation{Kind::clamp, 0, kInfinity};
  if (is(&node, "LeakyRelu")) return Activation{Kind::leaky_relu, attributes.real("alpha", 0.01F)};
  if (is(&node, "HardSwish")) return Activation{Kind::hard_swish, 1.F / 6, 0.5F};
  if (is(&node, "Sigmoid")) return Activation{Kind::sigmoid};
  if (is(&node, "Swish")) return Activation{Kind::swish, attributes.real("alpha", 1)};
  if (is(&node, "Tanh")) return Activation{Kind::tanh};
  if (is(&node, "Erf")) return Activation{Kind::erf};
  if (is(&node, "Exp")) return Activation{Kind::exp};
  if (is(&node, "HardSigmoid")) {
    return Activation{Kind::hard_sigmoid, attributes.real("alpha", 0.2F),
                      attributes.real("beta", 0.5F)};
  }
  if (is(&node, "Gelu")) {
    const std::string_view form = attributes.text("approximate", "none");
    if (form != "none" && form != "tanh") reject({"there is no approximation ", Quoted{form}});
    return Activation{form == "none" ? Kind::gelu : Kind::gelu_tanh};
  }
  if (is(&node, "Clip")) {
    const auto low = node.input(1) ? scalar_of(node.inputs[1]) : -kInfinity;
    const auto high = node.input(2) ? scalar_of(node.inputs[2]) : kInfinity;
    if (low && high) return Activation{Kind::clamp, *low, *high};
  }
  return std::nullopt;
}

EluFactors elu_factors(const Node& node) {
  if (!is(&node, "Selu")) return {node.attributes.real("alpha", 1), 1};
  return {node.attributes.real("alpha", 1.6732632F), node.attributes.real("gamma", 1.050701F)};
}

Activation fused_activation(const Attributes& attributes, std::string_view name) {
  const Attribute* stored = attributes.find(name);
  if (!stored) return {};
  const std::vector<float>& reals = stored->reals;
  return {static_cast<Kind>(reals[0]), reals[1], reals[2], reals[3], reals[4]};
}

void set_fused_activation(Attributes& attributes, const Activation& activation,
                          std::string_view name) {
  attributes.add(name, Attribute::Kind::reals).reals = {static_cast<float>(activation.kind),
                                                        activation.alpha, activation.beta,
                                                        activation.scale, activation.shift};
}

}  // namespace twinfer::engine
