// The matrix product of two computed tensors, or with a stack of constant matrices.
#include <utility>

#include "engine/backends/cpu/gemm/gemm.h"
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/linalg/matmul.h"

namespace twinfer::engine {
namespace {

class MatMulLayer final : public Layer {
 public:
  MatMulLayer(const Node& node, const Cpu& cpu) : cpu_(cpu) {
    if (node.inputs[1]->is_constant()) pack_stack(node.inputs[1]->read());
  }

  [[nodiscard]] bool has_packed(size_t input) const override { return input == 1 && stack_; }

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
      if (stack_) {
        packed = stack_.as<float>() + matrix(1) * job.packed_count;
      } else {
        const float* b = operands.inputs[1].as<float>() + matrix(1) * size.depth * size.columns;
        pack(cpu_.kernels(), {b, size.depth, size.columns, size.columns, 1}, packed);
      }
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

  void pack_stack(const Tensor& stack) {
    const Shape& shape = stack.shape();
    // Packing pads a matrix's columns to whole vectors.
    if (shape.size() < 3 || stack.size() == 0 || std::cmp_less(shape.back(), kMostLanes)) return;
    const auto columns = static_cast<size_t>(shape.back());
    const auto depth = static_cast<size_t>(shape[shape.size() - 2]);
    const size_t count = stack.size() / (depth * columns);
    const auto floats = static_cast<int64_t>(packed_size(cpu_.kernels(), depth, columns));
    const Tensor packed(cpu_.context().allocator, ElementType::float32,
                        Shape{static_cast<int64_t>(count), floats});
    for (size_t i = 0; i < count; ++i) {
      pack(cpu_, {stack.as<float>() + i * depth * columns, depth, columns, columns, 1},
           packed.as<float>() + i * static_cast<size_t>(floats));
    }
    stack_ = cpu_.context().keep_weight(packed);
  }

  Cpu cpu_;
  Tensor stack_;
};

}  // namespace

std::unique_ptr<Layer> make_matmul(const Node& node, const Cpu& cpu) {
  return is(&node, "MatMul") ? std::make_unique<MatMulLayer>(node, cpu) : nullptr;
}

}  // namespace twinfer::engine
