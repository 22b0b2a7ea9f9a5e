// The matrix product of two computed tensors.
#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/linalg/matmul.h"

namespace twinfer::engine {
namespace {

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

std::unique_ptr<Layer> make_matmul(const Node& node, const Cpu& cpu) {
  return is(&node, "MatMul") ? std::make_unique<MatMulLayer>(cpu) : nullptr;
}

}  // namespace twinfer::engine
