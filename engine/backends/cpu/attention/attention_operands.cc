#include "engine/backends/cpu/attention/attention_operands.h"

namespace twinfer::engine {
namespace {

/// The end of the keys that a mask leaves any weight. Exporters write causality as such a mask.
size_t end_of_unmasked(const float* mask, size_t step, size_t count) {
  constexpr float kHides = -1e30F;
  constexpr float kShows = -1e20F;
  size_t end = count;
  while (end > 0 && mask[(end - 1) * step] < kHides) --end;
  return end > 0 && mask[(end - 1) * step] > kShows ? end : count;
}

}  // namespace

AttentionForm::AttentionForm(const Attributes& attributes)
    : scale(attributes.real("scale", 1)),
      softcap(attributes.real("softcap", 0)),
      zeroes_nans(attributes.flag("zeroes_nans")),
      output_order(inverse(attributes.integers(attention::kOutputOrder))) {
  orders.fill(identity_permutation(output_order.size()));
  for (size_t input = 0; input < attention::kOrders.size(); ++input)
    orders[input] = attributes.integers(attention::kOrders[input]);
}

AttentionOperands::Matrices::Matrices(const TensorView& tensor, const Permutation& order)
    : data(tensor.as<float>()) {
  Shape padded(order.size() - tensor.shape.size(), 1);
  for (const int64_t size : tensor.shape) padded.push_back(size);
  batch = permuted(padded, order);
  batch_strides = permuted(broadcast_strides(tensor.shape, order.size()), order);
  const auto take_last = [&](size_t& size, size_t& stride) {
    size = static_cast<size_t>(batch.back());
    stride = static_cast<size_t>(batch_strides.back());
    batch.pop_back();
    batch_strides.pop_back();
  };
  take_last(matrix.columns, matrix.column_stride);
  take_last(matrix.rows, matrix.row_stride);
}

MatrixView AttentionOperands::Matrices::at(ptrdiff_t offset) const {
  MatrixView placed = matrix;
  placed.data = data + offset;
  return placed;
}

AttentionOperands::AttentionOperands(const AttentionForm& form, const Operands& operands)
    : query_(operands.input(attention::kQuery), form.orders[attention::kQuery]),
      key_(operands.input(attention::kKey), form.orders[attention::kKey]),
      value_(operands.input(attention::kValue), form.orders[attention::kValue]),
      mask_(operands.input(attention::kMask), form.orders[attention::kMask]),
      first_key_(operands.input(attention::kFirstKey), form.orders[attention::kMask]),
      end_key_(operands.input(attention::kEndKey), form.orders[attention::kMask]),
      output_(operands.output(), form.output_order),
      weights_(operands.outputs.size() > 1 ? operands.outputs[1].as<float>() : nullptr),
      floats_(output_.batch, {query_.batch_strides, key_.batch_strides, value_.batch_strides,
                              mask_.batch_strides}),
      others_(output_.batch,
              {output_.batch_strides, first_key_.batch_strides, end_key_.batch_strides}) {
  // A mask may broadcast the scores of one key.
  key_.matrix.columns = value_.matrix.rows;
}

AttentionShape AttentionOperands::shape() const {
  const Shape& batch = output_.batch;
  const bool shares_keys =
      !batch.empty() && key_.batch_strides.back() == 0 && value_.batch_strides.back() == 0;
  return {element_count(batch), shares_keys ? static_cast<size_t>(batch.back()) : 1,
          output_.matrix.rows,  value_.matrix.rows,
          key_.matrix.rows,     output_.matrix.columns};
}

StridedWalk::Offsets AttentionOperands::offsets_of(size_t head) const {
  return floats_.offsets_of_element(head);
}

HeadMemory AttentionOperands::memory_of(size_t head) const {
  const StridedWalk::Offsets at = offsets_of(head);
  return {.keys = key_.at(at[attention::kKey]), .values = value_.at(at[attention::kValue])};
}

void AttentionOperands::locate(size_t head, size_t first_query, std::span<QueryRow> rows) const {
  const StridedWalk::Offsets at = offsets_of(head);
  const StridedWalk::Offsets other = others_.offsets_of_element(head);
  const size_t keys = value_.matrix.rows;
  size_t query = first_query;
  const auto bound = [&](const Matrices& bounds, ptrdiff_t start) {
    const auto* numbers = reinterpret_cast<const int64_t*>(bounds.data) + start;
    return static_cast<size_t>(std::clamp(numbers[query * bounds.matrix.row_stride], int64_t{0},
                                          static_cast<int64_t>(keys)));
  };
  for (QueryRow& row : rows) {
    row = {query_.data + at[attention::kQuery] + query * query_.matrix.row_stride,
           output_.data + other[0] + query * output_.matrix.row_stride,
           first_key_.data ? bound(first_key_, other[1]) : 0,
           first_key_.data ? bound(end_key_, other[2]) : keys};
    if (mask_.data && row.begin < row.end) {
      const size_t step = mask_.matrix.column_stride;
      row.bias = {
          mask_.data + at[attention::kMask] + query * mask_.matrix.row_stride + row.begin * step,
          step};
      row.end = row.begin + end_of_unmasked(row.bias.data, step, row.end - row.begin);
    }
    if (weights_) row.weights = weights_ + (head * output_.matrix.rows + query) * keys;
    ++query;
  }
}

}  // namespace twinfer::engine
