#include "engine/backends/cpu/gemm/dense_layer.h"

#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

size_t size_of_weights(const Node& node, bool along_first_axis) {
  const Shape shape = settled_shape(node.inputs[affine::kWeights]->info);
  return static_cast<size_t>(shape[along_first_axis ? 0 : 1]);
}

}  // namespace

DenseLayer::DenseLayer(const Node& node, const Cpu& cpu, bool transposed)
    : AffineLayer(node, cpu, size_of_weights(node, transposed)),
      depth_(size_of_weights(node, !transposed)) {
  const auto fill = [&](const Tensor& from, float* to) {
    pack(cpu,
         {from.as<float>(), depth_, channels(), transposed ? 1 : channels(),
          transposed ? depth_ : 1},
         to);
  };
  pack_weights(node, transposed ? 0 : 1, Packing::panels_of_channels,
               packed_size(cpu.kernels(), depth_, channels()), fill);
}

void DenseLayer::compute_rows(const Cpu& team, const float* input, size_t rows,
                              const Epilogue& epilogue, float* out,
                              const GemmScratch& scratch) const {
  multiply(team, {rows, 1, depth_, weights().from(0), channels(), out, channels(), epilogue}, input,
           depth_, scratch);
}

Shape DenseLayer::product_shape(ShapeView input) const {
  Shape shape = input;
  shape.back() = static_cast<int64_t>(channels());
  return shape;
}

void DenseLayer::reserve(ShapeView /*input*/, Scratch& scratch) const {
  [[maybe_unused]] const GemmScratch taken(cpu(), 1, scratch);
}

void DenseLayer::compute(const TensorView& input, const Epilogue& epilogue, float* out,
                         Scratch& scratch) const {
  compute_rows(cpu(), input.as<float>(), input.size() / depth_, epilogue, out,
               GemmScratch(cpu(), 1, scratch));
}

std::unique_ptr<Layer> make_dense(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kMatMul)) return nullptr;
  return std::make_unique<DenseLayer>(node, cpu, node.attributes.flag("transB"));
}

}  // namespace twinfer::engine
