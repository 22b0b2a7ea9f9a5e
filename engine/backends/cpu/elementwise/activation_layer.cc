// An activation that no other layer has absorbed.
#include "engine/backends/cpu/layers.h"
#include "engine/ops/elementwise/fused_activation.h"

namespace twinfer::engine {
namespace {

class ActivationLayer final : public Layer {
 public:
  ActivationLayer(const Cpu& cpu, const Activation& activation)
      : cpu_(cpu), activation_(activation) {}

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    cpu_.for_elements(operands.output().size(), [&](size_t begin, size_t end) {
      cpu_.kernels().activate(activation_, operands.inputs[0].as<float>() + begin,
                              operands.output().as<float>() + begin, 1, end - begin, 0);
    });
  }

 private:
  Cpu cpu_;
  Activation activation_;
};

}  // namespace

std::unique_ptr<Layer> make_activation(const Node& node, const Cpu& cpu) {
  const auto activation = activation_of(node);
  return activation ? std::make_unique<ActivationLayer>(cpu, *activation) : nullptr;
}

}  // namespace twinfer::engine
