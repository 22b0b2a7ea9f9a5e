// A matrix product with constant weights, which each run packs a few columns at a time.
#include "engine/backends/cpu/gemm/affine_layer.h"
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"

namespace twinfer::engine {
namespace {

/// Whole vectors on every target, and few enough to stay in cache until they are used.
constexpr size_t kColumnsAtOnce = 384;

MatrixView matrix_of(const Tensor& weights, bool transposed) {
  const auto first = static_cast<size_t>(weights.shape()[0]);
  const auto second = static_cast<size_t>(weights.shape()[1]);
  return transposed ? MatrixView{weights.as<float>(), second, first, 1, second}
                    : MatrixView{weights.as<float>(), first, second, second, 1};
}

class UnpackedDenseLayer final : public AffineLayer {
 public:
  UnpackedDenseLayer(const Node& node, const Cpu& cpu, const Tensor& weights, bool transposed)
      : AffineLayer(node, cpu, matrix_of(weights, transposed).columns),
        weights_(weights),
        matrix_(matrix_of(weights, transposed)) {}

 private:
  struct Job {
    Job(const Cpu& cpu, const MatrixView& matrix, Scratch& scratch)
        : packed(scratch.take<float>(
              packed_size(cpu.kernels(), matrix.rows, std::min(matrix.columns, kColumnsAtOnce)))),
          gemm(cpu, 1, scratch) {}

    float* packed;
    GemmScratch gemm;
  };

  [[nodiscard]] Shape product_shape(ShapeView input) const override {
    Shape shape = input;
    shape.back() = static_cast<int64_t>(channels());
    return shape;
  }

  void reserve(ShapeView /*input*/, Scratch& scratch) const override {
    [[maybe_unused]] const Job job(cpu(), matrix_, scratch);
  }

  void compute(const TensorView& input, const Epilogue& epilogue, float* out,
               Scratch& scratch) const override {
    const Job job(cpu(), matrix_, scratch);
    const size_t depth = matrix_.rows;
    for (size_t first = 0; first < channels(); first += kColumnsAtOnce) {
      MatrixView part = matrix_;
      part.data += first * part.column_stride;
      part.columns = std::min(kColumnsAtOnce, channels() - first);
      pack(cpu(), part, job.packed);
      multiply(cpu(),
               {input.size() / depth, 1, depth, job.packed, part.columns, out + first, channels(),
                epilogue.from(first, first)},
               input.as<float>(), depth, job.gemm);
    }
  }

  Tensor weights_;
  MatrixView matrix_;
};

}  // namespace

std::unique_ptr<Layer> make_unpacked_dense(const Node& node, const Cpu& cpu) {
  // Scaled weights would be a copy all the same.
  if (!is(&node, affine::kMatMul) || node.input(affine::kScale)) return nullptr;
  const Tensor& weights = node.inputs[affine::kWeights]->info.constant;
  if (!weights || cpu.context().packing.admits(weights.bytes().size())) return nullptr;
  return std::make_unique<UnpackedDenseLayer>(node, cpu, weights, node.attributes.flag("transB"));
}

}  // namespace twinfer::engine
