#include "engine/backends/cpu/passes/lower_block_weights.h"

#include <bit>

#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// For weights with one scale for a whole column, which is then repeated.
constexpr size_t kDefaultBlock = 128;

/// The fields of MatMulNBits: unsigned, column by column.
Tensor to_fields(const Tensor& weights, size_t channel_axis, size_t bits, size_t padded_depth,
                 int64_t offset, Allocator& allocator) {
  const auto columns = static_cast<size_t>(weights.shape()[channel_axis]);
  const size_t depth = weights.size() / columns;
  const size_t column_bytes = padded_depth * bits / 8;
  Tensor fields = zeros(allocator, ElementType::uint8,
                        Shape{static_cast<int64_t>(columns), static_cast<int64_t>(column_bytes)});
  std::vector<int64_t> column(depth);
  for (size_t n = 0; n < columns; ++n) {
    read_elements(weights.view(), static_cast<ptrdiff_t>(channel_axis == 0 ? n * depth : n),
                  static_cast<ptrdiff_t>(channel_axis == 0 ? 1 : columns), depth, column.data());
    uint8_t* to = fields.as<uint8_t>() + n * column_bytes;
    for (size_t k = 0; k < depth; ++k) {
      to[k * bits / 8] |= static_cast<uint8_t>((column[k] + offset) << k * bits % 8);
    }
  }
  return fields;
}

}  // namespace

void lower_block_weights(Rewriter& rewriter, const Node& node, size_t channel_axis) {
  const Node& dequantize = *node.inputs[1]->producer;
  const Value& weights = *dequantize.inputs[0];
  Value* scales = dequantize.inputs[1];
  const ElementType type = weights.info.type;
  const Shape shape = settled_shape(weights.info);
  if (shape.size() != 2 || element_count(shape) == 0 || !is_float_tensor(scales) ||
      !is_float_tensor(node.inputs[0]) || rank_of(node.inputs[0]) == 0) {
    return;
  }
  const bool is_whole = product(*scales->info.shape).is(1);
  const int64_t given_block = is_whole ? 0 : dequantize.attributes.integer("block_size", 0);
  const bool has_blocks = given_block > 0;
  const auto block = has_blocks ? static_cast<uint64_t>(given_block) : kDefaultBlock;
  const bool is_along_channels =
      is_whole || resolve_axis(dequantize.attributes.integer("axis", 1), 2) == channel_axis;
  if (!(is_packed(type) || (is_byte(type) && has_blocks)) || is_along_channels == has_blocks ||
      block < 16 || block > 1024 || !std::has_single_bit(block)) {
    return;
  }
  const int64_t columns = shape[channel_axis];
  Value* bias = node.input(2);
  if (bias && !(bias->info.shape && always_equal(*bias->info.shape, Dims{columns}))) return;

  const int64_t depth = shape[1 - channel_axis];
  const size_t blocks = ceil_div(static_cast<size_t>(depth), static_cast<size_t>(block));
  const size_t bits = is_packed(type) ? 4 : 8;
  const int64_t offset =
      type == ElementType::int4 || type == ElementType::int8 ? int64_t{1} << (bits - 1) : 0;
  const auto for_each_block = [&](Value* parameter) {
    if (!has_blocks) parameter = rewriter.emit("Reshape", {parameter, rewriter.integers({-1, 1})});
    if (has_blocks && channel_axis == 1) parameter = rewriter.emit("Transpose", {parameter});
    return rewriter.emit("Expand",
                         {parameter, rewriter.integers({columns, static_cast<int64_t>(blocks)})});
  };
  Value* zero_points = nullptr;
  if (dequantize.input(2) || offset == 0) {
    Value* given = rewriter.cast(dequantize.input(2), ElementType::float32);
    Value* shifted = rewriter.sum(given, rewriter.scalar(static_cast<double>(offset)));
    zero_points = for_each_block(shifted);
  }
  Graph& graph = rewriter.graph();
  Value* fields =
      graph.add_constant(to_fields(weights.read(), channel_axis, bits,
                                   blocks * static_cast<size_t>(block), offset, graph.allocator()));
  rewriter.redefine("com.microsoft.MatMulNBits",
                    {node.inputs[0], fields, for_each_block(scales), zero_points, nullptr, bias},
                    Attributes()
                        .set_integer("K", depth)
                        .set_integer("N", columns)
                        .set_integer("bits", static_cast<int64_t>(bits))
                        .set_integer("block_size", static_cast<int64_t>(block)));
}

}  // namespace twinfer::engine
