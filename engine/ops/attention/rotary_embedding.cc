// RotaryEmbedding, as ONNX has it and as onnxruntime does.
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/optional_inputs.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

bool is_standard(const Node& node) { return is(&node, "RotaryEmbedding"); }

/// Where the tables and positions are among a node's inputs.
struct Inputs {
  size_t cosines;
  size_t sines;
  size_t positions;
};

Inputs inputs_of(const Node& node) { return is_standard(node) ? Inputs{1, 2, 3} : Inputs{2, 3, 1}; }

/// onnxruntime may be given the first token's position alone, for the others to follow.
bool counts_from_first(const Node& node, size_t rank_of_positions) {
  return !is_standard(node) && rank_of_positions < 2;
}

/// Of an input of [batch, heads, tokens, features] or [batch, tokens, heads * features].
Dim features_per_head(const Node& node, const Dims& input, const Dim& pairs) {
  if (input.size() == 4) return input[3];
  if (is_standard(node) || node.attributes.integer("rotary_embedding_dim", 0) != 0) {
    return head_size(input[2], head_count(node.attributes, "num_heads"));
  }
  if (pairs.is(0) || never_equal(floor_div(input[2], pairs * 2) * pairs * 2, input[2])) {
    reject({"an input of shape ", to_text(input), " does not divide into heads of ", pairs.value(),
            " pairs"});
  }
  return pairs * 2;
}

void rotary_type(const Inference& node) {
  const Inputs inputs = inputs_of(node.node);
  require_floating(node, {0, inputs.cosines, inputs.sines});
  require_index_type(node, inputs.positions, "the positions");
  if (node.attributes.flag("is_packed_batching")) decline({"is_packed_batching is not supported"});
  like_first(node);
}

void rotary_shape(const Inference& node) {
  const auto [cosines, sines, positions] = inputs_of(node.node);
  const Dims& input = node.shape(0);
  if (input.size() != 3 && input.size() != 4) {
    reject({"the input has shape ", to_text(input), ", but needs 3 or 4 dimensions"});
  }
  const Dims& table = node.shape(cosines);
  const bool has_positions = node.has(positions);
  require_shape(node, cosines, Dims(has_positions ? 2 : 3, Dim::unknown()), "the cosine table");
  require_shape(node, sines, table, "the sine table");

  const Dim features = features_per_head(node.node, input, table.back());
  const int64_t declared = node.attributes.integer("rotary_embedding_dim", 0);
  const Dim rotated = unify(declared != 0 ? declared : features, table.back() * 2,
                            "the rotated features and twice the tables' width");
  if (const Dim rest = features - rotated; rest.is_constant() && rest.value() < 0) {
    reject({"cannot rotate more features than the heads of ", to_text(input), " have"});
  }

  const Dims& tokens = has_positions ? node.shape(positions) : table;
  if (has_positions && counts_from_first(node.node, tokens.size())) {
    require_scalar(node, positions, "the first position");
  } else {
    // One row of positions may serve the whole batch.
    const bool is_shared = !tokens.empty() && !never_equal(tokens[0], 1);
    Dims wanted{is_shared ? 1 : input[0], input[input.size() - 2]};
    if (!has_positions) wanted.push_back(table.back());
    require_shape(node, has_positions ? positions : cosines, wanted, "the tensor of positions");
  }
  same_shape(node);
}

/// The row of the tables that holds a token's angles.
size_t table_row(const Invocation& call, size_t sample, size_t token, size_t length) {
  const Inputs inputs = inputs_of(call.node);
  const TensorView positions = call.input(inputs.positions);
  const int64_t rows = call.inputs[inputs.cosines].shape[0];
  if (!positions) return (rows == 1 ? 0 : sample * length) + token;

  const bool counts = counts_from_first(call.node, positions.shape.size());
  const size_t index = counts ? 0 : (positions.shape[0] == 1 ? 0 : sample * length) + token;
  int64_t position = index_at(positions, index);
  if (counts && position >= 0 && position < rows) position += static_cast<int64_t>(token);
  if (position < 0 || position >= rows) {
    reject({"position ", position, " is outside the tables, which have ", rows, " rows"});
  }
  return static_cast<size_t>(position);
}

void rotate(const Invocation& call) {
  const Inputs inputs = inputs_of(call.node);
  const Tensor result = call.widened(0);
  const Shape& shape = result.shape();
  const int64_t width = call.inputs[inputs.cosines].shape.back();
  const auto pairs = static_cast<size_t>(width);
  const auto features =
      static_cast<size_t>(features_per_head(call.node, to_dims(shape), width).value());
  const AxisSplit split(shape, shape.size() - 2, shape.size() - 1);
  const size_t lines_per_sample = split.outer / static_cast<size_t>(shape[0]) * split.length;
  const bool is_interleaved = call.attributes.flag("interleaved");
  const size_t step = is_interleaved ? 2 : 1;
  const size_t partner = is_interleaved ? 1 : pairs;

  const Tensor angles(call.allocator, ElementType::float64, Shape{2, width});
  auto* cosines = angles.as<double>();
  double* sines = cosines + pairs;
  for (size_t line = 0; line < split.outer * split.length; ++line) {
    const size_t row = table_row(call, line / lines_per_sample, line % split.length, split.length);
    const auto first = static_cast<ptrdiff_t>(row * pairs);
    read_elements(call.inputs[inputs.cosines], first, 1, pairs, cosines);
    read_elements(call.inputs[inputs.sines], first, 1, pairs, sines);
    for (size_t head = 0; head < split.inner; head += features) {
      double* x = result.as<double>() + line * split.inner + head;
      for (size_t i = 0; i < pairs; ++i, x += step) {
        const double real = x[0];
        x[0] = real * cosines[i] - x[partner] * sines[i];
        x[partner] = real * sines[i] + x[partner] * cosines[i];
      }
    }
  }
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"RotaryEmbedding", "interleaved num_heads rotary_embedding_dim"},
     3,
     4,
     rotary_type,
     rotary_shape,
     rotate},
    {{"com.microsoft.RotaryEmbedding",
      "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
     4,
     4,
     rotary_type,
     rotary_shape,
     rotate},
});

}  // namespace

std::span<const Operator> rotary_embedding_operators() { return kOperators; }

}  // namespace twinfer::engine
