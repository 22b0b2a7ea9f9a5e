// GroupedMatMul: each row times the matrices that it selects.
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kRows, kWeights, kGroups, kBias };

void grouped_type(const Inference& node) {
  require_index_type(node, kGroups, "group_indices");
  for (const size_t input : {kWeights, kBias}) {
    if (node.has(input) && node.type(input) != node.type(kRows))
      reject({"input ", input, " is ", node.type(input), ", not ", node.type(kRows)});
  }
  first_floating(node);
}

void grouped_shape(const Inference& node) {
  const Dim any = Dim::unknown();
  require_shape(node, kRows, {any, any}, "the input");
  const Dims& rows = node.shape(kRows);
  const bool is_transposed = node.attributes.flag("transB");
  require_shape(node, kWeights, is_transposed ? Dims{any, any, rows[1]} : Dims{any, rows[1], any},
                "the weights");
  const Dim& columns = node.shape(kWeights)[is_transposed ? 1 : 2];
  require_shape(node, kGroups, {rows[0], any}, "group_indices");
  require_shape(node, kBias, {node.shape(kWeights)[0], columns}, "the bias");
  node.set_shape({rows[0], node.shape(kGroups)[1], columns});
}

void grouped_matmul(const Invocation& call) {
  const TensorView& weights = call.inputs[kWeights];
  const auto [rows, selections, columns] = AxisSplit(call.output().shape, 1, 2);
  const auto depth = static_cast<size_t>(call.inputs[kRows].shape[1]);
  const bool is_transposed = call.attributes.flag("transB");
  const Tensor input = call.widened(kRows);
  const Tensor line(call.allocator, ElementType::float64, Shape{call.inputs[kRows].shape[1]});
  for (size_t selection = 0; selection < rows * selections; ++selection) {
    const int64_t index = index_at(call.inputs[kGroups], selection);
    if (index < 0 || index >= weights.shape[0])
      reject({"group ", index, " is out of range for ", weights.shape[0], " groups"});
    const auto group = static_cast<size_t>(index);
    const double* row = input.as<double>() + selection / selections * depth;
    for (size_t column = 0; column < columns; ++column) {
      const size_t first = group * depth * columns + (is_transposed ? column * depth : column);
      read_elements(weights, static_cast<ptrdiff_t>(first),
                    static_cast<ptrdiff_t>(is_transposed ? 1 : columns), depth, line.as<double>());
      double sum = 0;
      for (size_t k = 0; k < depth; ++k) sum += row[k] * line.as<double>()[k];
      if (call.input(kBias))
        sum += element_at<double>(call.inputs[kBias], group * columns + column);
      write_elements(&sum, 1, call.output(), selection * columns + column);
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"GroupedMatMul", "transB"}, 3, 4, grouped_type, grouped_shape, grouped_matmul},
});

}  // namespace

std::span<const Operator> grouped_matmul_operators() { return kOperators; }

}  // namespace twinfer::engine
