// Activations, arithmetic and transposes that no other layer has absorbed.
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/activation.h"
#include "engine/ops/transpose.h"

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

class ArithmeticLayer final : public Layer {
 public:
  ArithmeticLayer(const Cpu& cpu, KernelTable::Binary kernel) : cpu_(cpu), kernel_(kernel) {}

  [[nodiscard]] bool runs_in_place() const override { return true; }

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    broadcast_binary(cpu_, kernel_, operands.inputs[0], operands.inputs[1], operands.output());
  }

 private:
  Cpu cpu_;
  KernelTable::Binary kernel_;
};

class TransposeLayer final : public Layer {
 public:
  TransposeLayer(const Cpu& cpu, const Permutation& order) : cpu_(cpu), order_(order) {}

  /// Each row of the walk, with the output's last axis, is one matrix.
  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    const ShapeView shape = operands.output().shape;
    const Strides from = permuted(dense_strides(operands.inputs[0].shape), order_);
    const StridedWalk walk(shape.first(shape.size() - 1), {from, dense_strides(shape)});
    const auto copy = [&](const StridedWalk::Offsets& at) {
      cpu_.kernels().copy_matrix(
          operands.inputs[0].as<float>() + at[0], static_cast<size_t>(walk.steps()[0]),
          static_cast<size_t>(from.back()), walk.row_length(), static_cast<size_t>(shape.back()),
          operands.output().as<float>() + at[1], static_cast<size_t>(walk.steps()[1]));
    };
    cpu_.for_work(operands.output().size() * kOperationsPerElement)
        .for_ranges(walk.rows(),
                    [&](size_t begin, size_t end) { walk.for_rows(begin, end, copy); });
  }

 private:
  Cpu cpu_;
  Permutation order_;
};

}  // namespace

void for_broadcast_runs(const Cpu& cpu, ShapeView a, ShapeView b, ShapeView output,
                        FunctionRef<void(const BinaryRun&)> visit) {
  const StridedWalk walk(
      output, {broadcast_strides(a, output.size()), broadcast_strides(b, output.size())});
  const size_t length = walk.row_length();
  const auto a_step = static_cast<size_t>(walk.steps()[0]);
  const auto b_step = static_cast<size_t>(walk.steps()[1]);
  // A range of elements may start and end within a row.
  cpu.for_elements(element_count(output), [&](size_t next, size_t end) {
    size_t skipped = next % length;
    walk.for_rows(next / length, ceil_div(end, length), [&](const StridedWalk::Offsets& at) {
      const size_t count = std::min(length - skipped, end - next);
      visit({static_cast<size_t>(at[0]) + skipped * a_step, a_step,
             static_cast<size_t>(at[1]) + skipped * b_step, b_step, next, count});
      next += count;
      skipped = 0;
    });
  });
}

void broadcast_binary(const Cpu& cpu, KernelTable::Binary kernel, const TensorView& a,
                      const TensorView& b, const TensorView& output) {
  for_broadcast_runs(cpu, a.shape, b.shape, output.shape, [&](const BinaryRun& run) {
    kernel({a.as<float>() + run.a, run.a_step}, {b.as<float>() + run.b, run.b_step},
           output.as<float>() + run.out, run.count);
  });
}

std::unique_ptr<Layer> make_activation(const Node& node, const Cpu& cpu) {
  const auto activation = activation_of(node);
  return activation ? std::make_unique<ActivationLayer>(cpu, *activation) : nullptr;
}

std::unique_ptr<Layer> make_arithmetic(const Node& node, const Cpu& cpu) {
  const KernelTable& kernels = cpu.kernels();
  const KernelTable::Binary kernel = is(&node, "Add")   ? kernels.add
                                     : is(&node, "Sub") ? kernels.subtract
                                     : is(&node, "Mul") ? kernels.multiply
                                     : is(&node, "Div") ? kernels.divide
                                                        : nullptr;
  return kernel ? std::make_unique<ArithmeticLayer>(cpu, kernel) : nullptr;
}

std::unique_ptr<Layer> make_transpose(const Node& node, const Cpu& cpu) {
  if (!is(&node, "Transpose")) return nullptr;
  const std::optional<Dims>& shape = node.inputs[0]->info.shape;
  if (!shape || shape->empty()) return nullptr;
  return std::make_unique<TransposeLayer>(cpu, permutation_of(node.attributes, shape->size()));
}

}  // namespace twinfer::engine
