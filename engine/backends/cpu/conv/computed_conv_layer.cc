// A convolution whose weights a run computes, as in a modulated generator or a Siamese tracker.
// Each run packs them for the layer that would take constant ones.
#include "engine/backends/cpu/layers.h"
#include "engine/ops/catalog.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

class ComputedConvLayer final : public Layer {
 public:
  ComputedConvLayer(const Node& node, const Cpu& cpu) : node_(node), cpu_(cpu) {
    node_.op =
        &operator_named(is(&node, affine::kComputedConv) ? affine::kConv : affine::kConvTranspose);
  }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    Allocator& temporaries = *cpu_.context().temporaries;
    const TensorView& given = operands.inputs[affine::kWeights];
    Value weights{.info = TensorInfo(converted(temporaries, given, given.type))};
    Node node = node_;
    node.inputs[affine::kWeights] = &weights;
    std::unique_ptr<Layer> layer;
    // Winograd's transform of the weights would cost more than it saves.
    for (const auto make : {make_depthwise_conv, make_indirect_conv, make_block_conv_transpose,
                            make_conv_transpose}) {
      if (!layer) layer = make(node, cpu_);
    }
    layer->run(operands, temporaries.allocate(layer->scratch_bytes(operands)).get());
  }

 private:
  Node node_;
  Cpu cpu_;
};

}  // namespace

std::unique_ptr<Layer> make_computed_conv(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kComputedConv) && !is(&node, affine::kComputedConvTranspose))
    return nullptr;
  return std::make_unique<ComputedConvLayer>(node, cpu);
}

}  // namespace twinfer::engine
