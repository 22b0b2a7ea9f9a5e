// Functions of one element that no other layer can absorb, such as Sin, Log and Elu.
#include <cmath>

#include "engine/backends/cpu/layers.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine {
namespace {

using FunctionKind = UnaryFunction::Kind;

class FunctionLayer final : public Layer {
 public:
  FunctionLayer(const Cpu& cpu, const UnaryFunction& function) : cpu_(cpu), function_(function) {}

  /// Large angles are read again after the kernel has written its results.
  [[nodiscard]] bool runs_in_place() const override { return !is_periodic(); }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    cpu_.for_elements(operands.output().size(), [&](size_t begin, size_t end) {
      // A block stays in the L1 cache from one pass over it to the next.
      constexpr size_t kBlock = 1024;
      for (; begin < end; begin += kBlock) {
        const float* in = operands.inputs[0].as<float>() + begin;
        float* out = operands.output().as<float>() + begin;
        const size_t count = std::min(kBlock, end - begin);
        cpu_.kernels().evaluate(function_, in, out, count);
        if (is_periodic()) redo_large_angles(in, out, count);
      }
    });
  }

 private:
  [[nodiscard]] bool is_periodic() const {
    return function_.kind == FunctionKind::sin || function_.kind == FunctionKind::cos;
  }

  void redo_large_angles(const float* in, float* out, size_t count) const {
    if (cpu_.quantized().largest_magnitude(in, count) <= kLargestKernelAngle) return;
    const auto exact = function_.kind == FunctionKind::sin ? math::sin : math::cos;
    for (size_t i = 0; i < count; ++i) {
      if (std::abs(in[i]) > kLargestKernelAngle) out[i] = static_cast<float>(exact(in[i]));
    }
  }

  Cpu cpu_;
  UnaryFunction function_;
};

std::optional<UnaryFunction> power_of(const Node& node) {
  // A wider exponent may only round to one of these.
  if (node.inputs[1]->info.type != ElementType::float32) return std::nullopt;
  const std::optional<float> exponent = scalar_of(node.inputs[1]);
  if (exponent == 2) return {{FunctionKind::square}};
  if (exponent == 3) return {{FunctionKind::cube}};
  if (exponent == -1) return {{FunctionKind::reciprocal}};
  return std::nullopt;
}

std::optional<UnaryFunction> function_of(const Node& node) {
  constexpr auto kPlain = std::to_array<std::pair<const char*, FunctionKind>>({
      {"Sqrt", FunctionKind::sqrt},
      {"Reciprocal", FunctionKind::reciprocal},
      {"Log", FunctionKind::log},
      {"Sin", FunctionKind::sin},
      {"Cos", FunctionKind::cos},
      {"Softplus", FunctionKind::softplus},
      {"Mish", FunctionKind::mish},
  });
  for (const auto& [name, kind] : kPlain) {
    if (is(&node, name)) return {{kind}};
  }
  const Attributes& attributes = node.attributes;
  if (is(&node, "Elu")) return {{FunctionKind::elu, attributes.real("alpha", 1)}};
  if (is(&node, "Selu")) {
    return {{FunctionKind::elu, attributes.real("alpha", 1.6732632F),
             attributes.real("gamma", 1.050701F)}};
  }
  return is(&node, "Pow") ? power_of(node) : std::nullopt;
}

}  // namespace

std::unique_ptr<Layer> make_function(const Node& node, const Cpu& cpu) {
  const auto function = function_of(node);
  return function ? std::make_unique<FunctionLayer>(cpu, *function) : nullptr;
}

}  // namespace twinfer::engine
