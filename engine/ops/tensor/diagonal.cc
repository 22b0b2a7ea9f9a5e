// Trilu and EyeLike: matrices that are zero on one side of a diagonal, or on both.
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/rules.h"
#include "engine/ops/tensor/generator.h"

namespace twinfer::engine {
namespace {

/// A diagonal's offset, brought near enough that adding a row's number cannot overflow.
int64_t bounded(int64_t k) { return std::clamp(k, -kMaxElements, kMaxElements); }

void triangle_type(const Inference& node) {
  require_index_type(node, 1, "k");
  like_first(node);
}

void triangle_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  require_scalar(node, 1, "k");
  same_shape(node);
}

void triangle(const Invocation& call) {
  const TensorView& output = call.output();
  const int64_t k = call.input(1) ? bounded(index_at(call.inputs[1], 0)) : 0;
  const bool keeps_upper = call.attributes.flag("upper", true);
  const int64_t rows = output.shape[output.shape.size() - 2];
  const int64_t columns = output.shape.back();
  const size_t width = output.width();
  const size_t row_bytes = static_cast<size_t>(columns) * width;
  convert(call.inputs[0], output);
  const std::span<std::byte> bytes = output.bytes();
  for (size_t start = 0; start < bytes.size(); start += row_bytes) {
    const int64_t diagonal = static_cast<int64_t>(start / row_bytes) % rows + k;
    const int64_t edge = std::clamp<int64_t>(keeps_upper ? diagonal : diagonal + 1, 0, columns);
    const size_t left = static_cast<size_t>(edge) * width;
    std::memset(bytes.data() + start + (keeps_upper ? 0 : left), 0,
                keeps_upper ? left : row_bytes - left);
  }
}

void eye_type(const Inference& node) {
  node.outputs[0].type = dtype_of(node.attributes, node.type(0));
}

void eye_shape(const Inference& node) {
  require_shape(node, 0, Dims(2, Dim::unknown()), "the input");
  same_shape(node);
}

void eye(const Invocation& call) {
  const TensorView& output = call.output();
  const int64_t k = bounded(call.attributes.integer("k", 0));
  const int64_t columns = output.shape[1];
  constexpr int64_t kOne = 1;
  std::ranges::fill(output.bytes(), std::byte{0});
  for (int64_t row = std::max<int64_t>(-k, 0); row < output.shape[0] && row + k < columns; ++row) {
    write_elements(&kOne, 1, output, static_cast<size_t>(row * columns + row + k));
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Trilu", "upper"}, 1, 2, triangle_type, triangle_shape, triangle},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"EyeLike", "dtype k"}, 1, 1, eye_type, eye_shape, eye},
});

}  // namespace

std::span<const Operator> diagonal_operators() { return kOperators; }
std::span<const Operator> rare_diagonal_operators() { return kRareOperators; }

}  // namespace twinfer::engine
