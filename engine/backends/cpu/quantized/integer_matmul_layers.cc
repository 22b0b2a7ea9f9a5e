// Matrix products of 8-bit tensors: with constant weights that are packed once, or of two computed
// tensors.
#include <cstring>

#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/backends/cpu/quantized/integer_layer.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/linalg/matmul.h"

namespace twinfer::engine {
namespace {

class IntegerDenseLayer final : public IntegerLayer {
 public:
  IntegerDenseLayer(const Node& node, const Cpu& cpu, const Tensor& weights, bool transposed)
      : IntegerLayer(node, cpu, static_cast<size_t>(weights.shape()[transposed ? 0 : 1])),
        depth_(weights.size() / channels()) {
    pack_weights(node,
                 {weights.as<uint8_t>(), weights.type(), depth_, channels(),
                  transposed ? 1 : channels(), transposed ? depth_ : 1},
                 1);
  }

 private:
  void reserve(ShapeView /*input*/, Scratch& scratch) const override {
    [[maybe_unused]] const IntegerScratch taken(cpu(), products(), 1, depth_, channels(), scratch);
  }

  void compute(const TensorView& input, int32_t zero_point, TakeSums take,
               Scratch& scratch) const override {
    IntegerGemm gemm = gemm_of(input, zero_point);
    gemm.rows = input.size() / depth_;
    gemm.tap_depth = depth_;
    multiply(cpu(), gemm, input.as<uint8_t>(), take,
             IntegerScratch(cpu(), products(), 1, depth_, channels(), scratch));
  }

  size_t depth_;
};

class IntegerMatMulLayer final : public JobLayer<IntegerMatMulLayer> {
 public:
  explicit IntegerMatMulLayer(const Cpu& cpu)
      : cpu_(cpu),
        products_(cpu.products().for_lowest_weight ? *cpu.products().for_lowest_weight
                                                   : cpu.products()) {}

 private:
  friend JobLayer;

  struct Job {
    Job(const IntegerMatMulLayer& layer, const Operands& operands, Scratch& scratch)
        : size(operands.inputs[0].shape, operands.inputs[1].shape, operands.output().shape),
          list_length(size.columns + kMostLanes),
          lists(scratch.take<int32_t>(uint64_t{3} * list_length)),
          packed(scratch.take<int8_t>(packed_size(layer.products_, size.depth, size.columns))),
          gemm(layer.cpu_, layer.products_, 1, size.depth, size.columns, scratch) {}

    MatrixBatch size;
    size_t list_length;
    int32_t* lists;  // A bias of zeros, the zero points, and the column sums.
    int8_t* packed;
    IntegerScratch gemm;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const MatrixBatch& size = job.size;
    const TensorView& a = operands.inputs[0];
    const TensorView& b = operands.inputs[1];
    auto* out = operands.output().as<int32_t>();
    if (size.depth == 0) {
      std::memset(out, 0, operands.output().bytes().size());
      return;
    }
    const auto zero_point = [&](size_t input) {
      const TensorView given = operands.input(input);
      return given ? static_cast<int32_t>(element_at<int64_t>(given, 0)) : 0;
    };
    int32_t* const zero_points = job.lists + job.list_length;
    int32_t* const column_sums = zero_points + job.list_length;
    std::fill_n(job.lists, 3 * job.list_length, 0);
    const IntegerGemm gemm{.products = &products_,
                           .rows = size.rows,
                           .tap_depth = size.depth,
                           .input_type = a.type,
                           .zero_point = zero_point(2),
                           .readable_end = a.as<uint8_t>() + a.size(),
                           .weights = job.packed,
                           .columns = size.columns,
                           .weight_zero_points = zero_points,
                           .column_sums = column_sums,
                           .bias = job.lists};
    StridedWalk(size.batch, {size.a_strides, size.b_strides}).for_each_element([&](const auto& at) {
      std::fill_n(zero_points, size.columns, zero_point(3));
      const uint8_t* weights =
          b.as<uint8_t>() + static_cast<size_t>(at[1]) * size.depth * size.columns;
      pack(cpu_, products_, {weights, b.type, size.depth, size.columns, size.columns, 1},
           job.packed, zero_points, column_sums);
      multiply(
          cpu_, gemm, a.as<uint8_t>() + static_cast<size_t>(at[0]) * size.rows * size.depth,
          [&](const Sums& sums) { copy_sums(sums, out, size.columns); }, job.gemm);
      out += size.rows * size.columns;
    });
  }

  Cpu cpu_;
  const IntegerProducts& products_;
};

}  // namespace

std::unique_ptr<Layer> make_integer_matmul(const Node& node, const Cpu& cpu) {
  if (is(&node, affine::kIntegerMatMul)) {
    return std::make_unique<IntegerDenseLayer>(node, cpu, node.inputs[affine::kWeights]->read(),
                                               node.attributes.flag("transB"));
  }
  const auto is_number = [](const Value* zero_point) {
    return !zero_point || (zero_point->info.shape && product(*zero_point->info.shape).is(1));
  };
  if (!is(&node, "MatMulInteger") || !is_number(node.input(2)) || !is_number(node.input(3))) {
    return nullptr;
  }
  return std::make_unique<IntegerMatMulLayer>(cpu);
}

}  // namespace twinfer::engine
