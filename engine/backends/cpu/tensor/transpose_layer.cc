// Transposes of floats and bytes.
#include "engine/backends/cpu/layers.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/ops/tensor/transpose.h"

namespace twinfer::engine {
namespace {

class TransposeLayer final : public Layer {
 public:
  TransposeLayer(const Cpu& cpu, const Permutation& order) : cpu_(cpu), order_(order) {}

  void run(const Operands& operands, std::byte* /*scratch*/) const override {
    transpose(cpu_, operands.inputs[0], order_, operands.output().data);
  }

 private:
  Cpu cpu_;
  Permutation order_;
};

}  // namespace

/// Copies a series of matrices. Their columns are the output's last axis, and their rows are the
/// axis along which the input is contiguous.
void transpose(const Cpu& cpu, const TensorView& input, const Permutation& order, std::byte* to) {
  const Shape output = permuted(Shape(input.shape), order);
  const Strides output_from = permuted(dense_strides(input.shape), order);
  const Strides output_to = dense_strides(output);
  // Simplifies the permutation: adjacent axes that stay adjacent are merged, and axes of size 1 are
  // dropped.
  Shape shape{1};
  Strides from{1};
  Strides strides{1};
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (output[axis] == 1) continue;
    if (shape.back() == 1 || from.back() == output_from[axis] * output[axis]) {
      shape.back() *= output[axis];
    } else {
      shape.push_back(output[axis]);
      from.push_back(0);
      strides.push_back(0);
    }
    from.back() = output_from[axis];
    strides.back() = output_to[axis];
  }
  const auto columns = static_cast<size_t>(shape.back());
  const auto column_stride = static_cast<size_t>(from.back());
  shape.pop_back();
  from.pop_back();
  strides.pop_back();
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    if (from[axis] != 1) continue;
    std::swap(shape[axis], shape.back());
    std::swap(from[axis], from.back());
    std::swap(strides[axis], strides.back());
  }

  const StridedWalk walk(shape, {from, strides});
  const auto row_stride = static_cast<size_t>(walk.steps()[0]);
  const auto to_stride = static_cast<size_t>(walk.steps()[1]);
  const size_t length = walk.row_length();
  cpu.for_work(input.size() * kOperationsPerElement)
      .for_ranges(walk.rows() * length, [&](size_t next, size_t end) {
        for (size_t rows = 0; next < end; next += rows) {
          rows = std::min(length - next % length, end - next);
          const StridedWalk::Offsets at = walk.offsets_of_element(next);
          if (is_byte(input.type)) {
            cpu.quantized().copy_matrix(input.as<uint8_t>() + at[0], row_stride, column_stride,
                                        rows, columns, reinterpret_cast<uint8_t*>(to) + at[1],
                                        to_stride);
          } else {
            cpu.kernels().copy_matrix(input.as<float>() + at[0], row_stride, column_stride, rows,
                                      columns, reinterpret_cast<float*>(to) + at[1], to_stride);
          }
        }
      });
}

std::unique_ptr<Layer> make_transpose(const Node& node, const Cpu& cpu) {
  if (!is(&node, "Transpose")) return nullptr;
  const TensorInfo& input = node.inputs[0]->info;
  if (!input.shape || !(input.type == ElementType::float32 || is_byte(input.type))) return nullptr;
  return std::make_unique<TransposeLayer>(cpu,
                                          permutation_of(node.attributes, input.shape->size()));
}

}  // namespace twinfer::engine
