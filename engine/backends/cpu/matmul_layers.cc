// Matrix products: with constant weights that are packed once, or of two computed tensors.
#include "engine/backends/cpu/affine_layer.h"
#include "engine/backends/cpu/gemm.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/matmul.h"

namespace twinfer::engine {
namespace {

class DenseLayer final : public AffineLayer {
 public:
  DenseLayer(const Node& node, const Cpu& cpu, const Shape& shape, bool transposed)
      : AffineLayer(node, cpu, static_cast<size_t>(shape[transposed ? 0 : 1])),
        depth_(static_cast<size_t>(shape[transposed ? 1 : 0])) {
    pack_weights(node, transposed ? 0 : 1, packed_size(cpu.kernels(), depth_, channels()),
                 [&](const Tensor& from, float* to) {
                   pack(cpu.kernels(),
                        {from.as<float>(), depth_, channels(), transposed ? 1 : channels(),
                         transposed ? depth_ : 1},
                        to);
                 });
  }

 private:
  [[nodiscard]] Shape product_shape(ShapeView input) const override {
    Shape shape = input;
    shape.back() = static_cast<int64_t>(channels());
    return shape;
  }

  void reserve(ShapeView /*input*/, Scratch& scratch) const override {
    [[maybe_unused]] const GemmScratch taken(cpu(), 1, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Gemm gemm{
        input.size() / depth_, 1, depth_, weights(), channels(), out, channels(), epilogue};
    multiply(cpu(), gemm, input.as<float>(), depth_, GemmScratch(cpu(), 1, scratch));
  }

  size_t depth_;
};

class MatMulLayer final : public Layer {
 public:
  explicit MatMulLayer(const Cpu& cpu) : cpu_(cpu) {}

  [[nodiscard]] size_t scratch_bytes(const Operands& operands) const override {
    Scratch scratch;
    [[maybe_unused]] const Job job(cpu_, operands, scratch);
    return scratch.bytes();
  }

  void run(const Operands& operands, std::byte* memory) const override {
    Scratch scratch(memory);
    const Job job(cpu_, operands, scratch);
    const MatrixBatch& size = job.size;
    const StridedWalk walk(size.batch, {size.a_strides, size.b_strides});
    job.across.for_each(element_count(size.batch), [&](size_t index, size_t thread) {
      const auto matrix = [&](size_t input) {
        return static_cast<size_t>(walk.offsets_of_element(index)[input]);
      };
      float* packed = job.packed + thread * job.packed_count;
      const float* b = operands.inputs[1].as<float>() + matrix(1) * size.depth * size.columns;
      pack(cpu_.kernels(), {b, size.depth, size.columns, size.columns, 1}, packed);
      float* out = operands.output().as<float>() + index * size.rows * size.columns;
      multiply(job.across.threads() > 1 ? cpu_.alone() : cpu_,
               {size.rows, 1, size.depth, packed, size.columns, out, size.columns},
               operands.inputs[0].as<float>() + matrix(0) * size.rows * size.depth, size.depth,
               job.gemm.of_thread(thread));
    });
  }

 private:
  struct Job {
    Job(const Cpu& cpu, const Operands& operands, Scratch& scratch)
        : size(operands.inputs[0].shape, operands.inputs[1].shape, operands.output().shape),
          across(element_count(size.batch) >= cpu.threads()
                     ? cpu.for_work(uint64_t{operands.output().size()} * size.depth)
                     : cpu.alone()),
          packed_count(packed_size(cpu.kernels(), size.depth, size.columns)),
          packed(scratch.take<float>(across.threads() * packed_count)),
          gemm(cpu, 1, scratch) {}

    MatrixBatch size;
    Cpu across;  // The threads that share out the batch. If there is one, they share each matrix.
    uint64_t packed_count;
    float* packed;
    GemmScratch gemm;
  };

  Cpu cpu_;
};

}  // namespace

std::unique_ptr<Layer> make_dense(const Node& node, const Cpu& cpu) {
  if (!is(&node, affine::kMatMul)) return nullptr;
  return std::make_unique<DenseLayer>(node, cpu, settled_shape(node.inputs[affine::kWeights]->info),
                                      node.attributes.flag("transB"));
}

std::unique_ptr<Layer> make_matmul(const Node& node, const Cpu& cpu) {
  return is(&node, "MatMul") ? std::make_unique<MatMulLayer>(cpu) : nullptr;
}

}  // namespace twinfer::engine
