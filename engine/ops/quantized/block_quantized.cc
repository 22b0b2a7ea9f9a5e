// onnxruntime's MatMulNBits and GatherBlockQuantized. Neither ever unpacks its weights whole.
#include "engine/ops/quantized/block_quantized.h"

#include <bit>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/indexing.h"
#include "engine/ops/optional_inputs.h"
#include "engine/ops/rules.h"
#include "engine/ops/tensor/gather.h"

namespace twinfer::engine {
namespace {

size_t bits_of(const Attributes& attributes) {
  const int64_t bits = attributes.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) decline({"bits must be 2, 4 or 8, not ", bits});
  return static_cast<size_t>(bits);
}

size_t size_attribute(const Attributes& attributes, const char* name) {
  const int64_t size = attributes.integer(name);
  if (size < 0 || size > INT32_MAX) reject({name, " is out of range: ", size});
  return static_cast<size_t>(size);
}

}  // namespace

size_t checked_block_size(int64_t size) {
  if (size < 16 || size > 1 << 24 || !std::has_single_bit(static_cast<uint64_t>(size))) {
    reject({"block_size must be a power of two from 16 to 2^24, not ", size});
  }
  return static_cast<size_t>(size);
}

int packed_zero_point(const TensorView& zero_points, size_t bits, size_t blocks, size_t line,
                      size_t block) {
  if (!zero_points) return 1 << (bits - 1);
  return packed_field(zero_points.data + line * ceil_div(blocks, 8 / bits), block, bits);
}

BlockQuantizedMatrix::BlockQuantizedMatrix(const Attributes& attributes)
    : depth(size_attribute(attributes, "K")),
      columns(size_attribute(attributes, "N")),
      bits(bits_of(attributes)),
      block_size(checked_block_size(attributes.integer("block_size"))),
      blocks(ceil_div(depth, block_size)),
      allows_int8(attributes.integer("accuracy_level", 0) == 4) {}

double BlockQuantizedMatrix::scale(const TensorView& scales, size_t column, size_t block) const {
  return element_at<double>(scales, column * blocks + block);
}

double BlockQuantizedMatrix::zero_point(const TensorView& zero_points, size_t column,
                                        size_t block) const {
  if (zero_points && is_floating(zero_points.type)) return scale(zero_points, column, block);
  return packed_zero_point(zero_points, bits, blocks, column, block);
}

namespace {
namespace matrix_product {

using enum BlockQuantizedMatrix::Input;

bool has_packed_zero_points(const Inference& node) {
  return node.has(kZeroPoints) && node.type(kZeroPoints) == ElementType::uint8;
}

void type_rule(const Inference& node) {
  require_index_type(node, kGroupIndices, "g_idx");
  if (node.attributes.flag("weight_prepacked")) decline({"weight_prepacked is not supported"});
  if (node.type(kWeights) != ElementType::uint8) {
    reject({"the weights must be packed in uint8, not ", node.type(kWeights)});
  }
  require_floating(node, {kData, kScales, kBias});
  if (!has_packed_zero_points(node)) require_floating(node, {kZeroPoints});
  like_first(node);
}

void shape_rule(const Inference& node) {
  const BlockQuantizedMatrix matrix(node.attributes);
  const auto require_per_column = [&](size_t input, size_t count, const char* what) {
    const auto wanted = static_cast<int64_t>(uint64_t{matrix.columns} * count);
    if (!node.has(input) || !node.inputs[input]->shape) return;
    if (never_equal(product(node.shape(input)), wanted)) {
      reject({what, " must have ", count, " elements for each of ", matrix.columns,
              " columns, but the shape is ", to_text(node.shape(input))});
    }
  };
  require_per_column(kWeights, matrix.column_bytes(), "the weights");
  require_per_column(kScales, matrix.blocks, "the scales");
  require_per_column(kZeroPoints,
                     ceil_div(matrix.blocks, has_packed_zero_points(node) ? 8 / matrix.bits : 1),
                     "the zero points");
  require_per_column(kBias, 1, "the bias");
  if (node.has(kGroupIndices) && node.inputs[kGroupIndices]->shape) {
    const Dim count = product(node.shape(kGroupIndices));
    if (count.is_constant() && count.value() < static_cast<int64_t>(matrix.depth))
      reject({"g_idx has ", count.value(), " elements, but K is ", matrix.depth});
  }

  // The constants are packed at load, so they are checked even if this is not known.
  if (!node.inputs[kData]->shape) return;
  require_rank_at_least(node, kData, 1);
  Dims shape = node.shape(kData);
  unify(shape.back(), static_cast<int64_t>(matrix.depth), "the input's last dimension and K");
  shape.back() = static_cast<int64_t>(matrix.columns);
  node.set_shape(shape);
}

/// The block whose scale and zero point serve a place along the depth.
size_t block_of(const BlockQuantizedMatrix& matrix, const TensorView& groups, size_t k) {
  if (!groups) return k / matrix.block_size;
  const int64_t block = index_at(groups, k);
  if (block < 0 || block >= static_cast<int64_t>(matrix.blocks))
    reject({"g_idx holds ", block, ", but there are ", matrix.blocks, " blocks"});
  return static_cast<size_t>(block);
}

/// GPTQ scatters each block along the depth. Gathered again, they need no g_idx.
bool gather_blocks(Expansion& graph, const Node& node) {
  const Value* groups = node.input(kGroupIndices);
  const Value& stored = *node.inputs[kWeights];
  if (!groups || !groups->is_constant() || !stored.is_constant()) return false;
  const BlockQuantizedMatrix matrix(node.attributes);
  const Tensor indices = groups->read();
  std::vector<size_t> filled(matrix.blocks);
  std::vector<int64_t> order(matrix.depth);
  for (size_t k = 0; k < matrix.depth; ++k) {
    const size_t block = block_of(matrix, indices.view(), k);
    const size_t place = block * matrix.block_size + filled[block]++;
    if (filled[block] > matrix.block_size || place >= matrix.depth) return false;
    order[place] = static_cast<int64_t>(k);
  }

  std::vector<Value*> inputs = node.inputs;
  inputs[kGroupIndices] = nullptr;
  inputs[kData] = graph.emit("Gather", {inputs[kData], graph.integers(order)},
                             Attributes().set_integer("axis", -1));
  Value& weights = *(inputs[kWeights] = graph.graph().add_value(stored.name));
  weights.info = TensorInfo(ElementType::uint8, settled_shape(stored.info));
  weights.loader = [&allocator = graph.graph().allocator(), stored, matrix, order] {
    const Tensor from = stored.read();
    Tensor to = zeros(allocator, from.type(), from.shape());
    for (size_t column = 0; column < matrix.columns; ++column) {
      const std::byte* fields = matrix.fields(from.view(), column);
      uint8_t* bytes = to.as<uint8_t>() + column * matrix.column_bytes();
      for (size_t k = 0; k < matrix.depth; ++k) {
        const int field = packed_field(fields, static_cast<uint64_t>(order[k]), matrix.bits);
        bytes[k * matrix.bits / 8] |= static_cast<uint8_t>(field << k * matrix.bits % 8);
      }
    }
    return to;
  };
  return graph.replace_outputs(node, {graph.emit(node.op->name, inputs, node.attributes)});
}

void run(const Invocation& call) {
  const BlockQuantizedMatrix matrix(call.attributes);
  const Tensor data = call.widened(kData);
  const Tensor dequantized(call.allocator, ElementType::float64,
                           Shape{static_cast<int64_t>(matrix.depth)});
  auto* weights = dequantized.as<double>();
  const size_t rows = call.output().size() / matrix.columns;
  const TensorView groups = call.input(kGroupIndices);
  for (size_t column = 0; column < matrix.columns; ++column) {
    count_work(data.size());
    const std::byte* fields = matrix.fields(call.inputs[kWeights], column);
    double scale = 0;
    double zero_point = 0;
    for (size_t k = 0; k < matrix.depth; ++k) {
      if (groups || k % matrix.block_size == 0) {
        const size_t block = block_of(matrix, groups, k);
        scale = matrix.scale(call.inputs[kScales], column, block);
        zero_point = matrix.zero_point(call.input(kZeroPoints), column, block);
      }
      weights[k] = (packed_field(fields, k, matrix.bits) - zero_point) * scale;
    }
    const double bias = call.input(kBias) ? element_at<double>(call.inputs[kBias], column) : 0;
    const double* x = data.as<double>();
    for (size_t row = 0; row < rows; ++row) {
      double sum = bias;
      for (size_t k = 0; k < matrix.depth; ++k) sum += *x++ * weights[k];
      write_elements(&sum, 1, call.output(), row * matrix.columns + column);
    }
  }
}

}  // namespace matrix_product

namespace table_lookup {

enum Input : size_t { kTable, kIndices, kScales, kZeroPoints };

/// The table has a 4-bit type, or is uint8 with fields packed along its last axis.
struct Table {
  Table(const Attributes& attributes, ElementType type, size_t rank)
      : gather_axis(resolve_axis(attributes.integer("gather_axis", 0), rank)),
        quantize_axis(resolve_axis(attributes.integer("quantize_axis", 1), rank)),
        block_size(checked_block_size(attributes.integer("block_size", 128))),
        bits(bits_of(attributes)),
        has_fields(type == ElementType::uint8) {
    if (!has_fields && bits != 4) reject({"bits must be 4 for a table of ", type});
    if (has_fields && (gather_axis != 0 || quantize_axis == 0 || quantize_axis != rank - 1)) {
      reject({"a uint8 table must be gathered on its first axis, and quantized on its last"});
    }
  }

  [[nodiscard]] int64_t fields_per_element() const {
    return has_fields ? static_cast<int64_t>(8 / bits) : 1;
  }

  size_t gather_axis;
  size_t quantize_axis;
  size_t block_size;
  size_t bits;
  bool has_fields;
};

void type_rule(const Inference& node) {
  const ElementType type = node.type(kTable);
  if (!is_packed(type) && type != ElementType::uint8) {
    reject({"the table must be int4, uint4 or uint8, not ", type});
  }
  if (node.has(kZeroPoints) && node.type(kZeroPoints) != type) {
    reject({"the table is ", type, ", but its zero points are ", node.type(kZeroPoints)});
  }
  require_index_type(node, kIndices, "indices");
  require_floating(node, {kScales});
  node.outputs[0].type = node.type(kScales);
}

void shape_rule(const Inference& node) {
  Dims shape = node.shape(kTable);
  const Table table(node.attributes, node.type(kTable), shape.size());
  shape.back() = shape.back() * table.fields_per_element();

  Dims parameters = shape;
  Dim& count = parameters[table.quantize_axis];
  count = floor_div(count - 1, static_cast<int64_t>(table.block_size)) + 1;
  require_shape(node, kScales, parameters, "the tensor of scales");
  count = floor_div(count - 1, table.fields_per_element()) + 1;
  require_shape(node, kZeroPoints, parameters, "the tensor of zero points");
  node.set_shape(gathered_shape(shape, table.gather_axis, node.shape(kIndices)));
}

void run(const Invocation& call) {
  const TensorView& data = call.inputs[kTable];
  const TensorView& indices = call.inputs[kIndices];
  const TensorView zero_points = call.input(kZeroPoints);
  const Table table(call.attributes, data.type, data.shape.size());
  Shape shape = data.shape;
  shape.back() *= table.fields_per_element();
  const AxisSplit gathered(shape, table.gather_axis, table.gather_axis + 1);
  const AxisSplit quantized(shape, table.quantize_axis, table.quantize_axis + 1);
  const size_t blocks = ceil_div(quantized.length, table.block_size);

  // Dequantizes from one of the table's elements on, for as long as the scale stays the same.
  using Elements = std::array<double, 128>;
  const auto dequantize = [&](uint64_t first, size_t most, Elements& elements) {
    const auto line = static_cast<size_t>(first / quantized.inner / quantized.length);
    const auto position = static_cast<size_t>(first / quantized.inner % quantized.length);
    const size_t block = position / table.block_size;
    const size_t at =
        (line * blocks + block) * quantized.inner + static_cast<size_t>(first % quantized.inner);
    const size_t end = std::min((block + 1) * table.block_size, quantized.length);
    const size_t count =
        quantized.inner > 1 ? 1 : std::min({end - position, most, elements.size()});

    double zero_point = 0;
    if (table.has_fields) {
      zero_point = packed_zero_point(zero_points, table.bits, blocks, line, block);
      for (size_t i = 0; i < count; ++i)
        elements[i] = packed_field(data.data, first + i, table.bits);
    } else {
      if (zero_points) zero_point = element_at<double>(zero_points, at);
      read_elements(data, static_cast<ptrdiff_t>(first), 1, count, elements.data());
    }
    const auto scale = element_at<double>(call.inputs[kScales], at);
    for (size_t i = 0; i < count; ++i) elements[i] = (elements[i] - zero_point) * scale;
    return count;
  };

  const size_t lookups = indices.size();
  // A parallel task may not throw.
  for (size_t i = 0; i < lookups; ++i) resolve_index(index_at(indices, i), gathered.length);
  call.for_ranges(
      gathered.outer * lookups, gathered.inner * sizeof(float), [&](size_t begin, size_t end) {
        Elements elements{};
        for (size_t slice = begin; slice < end; ++slice) {
          const size_t index = resolve_index(index_at(indices, slice % lookups), gathered.length);
          const uint64_t first =
              (uint64_t{slice / lookups} * gathered.length + index) * gathered.inner;
          for (size_t done = 0; done < gathered.inner;) {
            const size_t count = dequantize(first + done, gathered.inner - done, elements);
            write_elements(elements.data(), count, call.output(), slice * gathered.inner + done);
            done += count;
          }
        }
      });
}

}  // namespace table_lookup

constexpr auto kOperators = std::to_array<Operator>({
    with_expansion(
        {{"com.microsoft.MatMulNBits", "K N accuracy_level bits block_size weight_prepacked"},
         3,
         6,
         matrix_product::type_rule,
         matrix_product::shape_rule,
         matrix_product::run,
         Operator::kAnyRank},
        matrix_product::gather_blocks),
    {{"com.microsoft.GatherBlockQuantized", "bits block_size gather_axis quantize_axis"},
     3,
     4,
     table_lookup::type_rule,
     table_lookup::shape_rule,
     table_lookup::run,
     Operator::kPacked | Operator::kTuned},
});

}  // namespace

std::span<const Operator> block_quantized_operators() { return kOperators; }

}  // namespace twinfer::engine
