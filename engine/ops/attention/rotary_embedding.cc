// RotaryEmbedding, as ONNX has it and as onnxruntime does, and onnxruntime's MRotaryEmbedding.
#include "engine/ops/attention/rotary_embedding.h"

#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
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

void rotate(const Invocation& call) {
  const RotaryLines lines(call.node, call);
  const Tensor result = call.widened(0);
  const size_t pairs = lines.pairs;
  const size_t step = lines.is_interleaved ? 2 : 1;
  const size_t partner = lines.is_interleaved ? 1 : pairs;

  const Tensor angles(call.allocator, ElementType::float64, Shape{2, static_cast<int64_t>(pairs)});
  auto* cosines = angles.as<double>();
  double* sines = cosines + pairs;
  for (size_t line = 0; line < lines.count; ++line) {
    const auto first = static_cast<ptrdiff_t>(lines.table_row(line) * pairs);
    read_elements(lines.cosines, first, 1, pairs, cosines);
    read_elements(lines.sines, first, 1, pairs, sines);
    for (size_t head = 0; head < lines.length; head += lines.features) {
      double* x = result.as<double>() + line * lines.length + head;
      for (size_t i = 0; i < pairs; ++i, x += step) {
        const double real = x[0];
        x[0] = real * cosines[i] - x[partner] * sines[i];
        x[partner] = real * sines[i] + x[partner] * cosines[i];
      }
    }
  }
  convert(result.view(), call.output());
}

/// For each pair of features, which of a token's three positions turns it: that in time, in height
/// or in width.
std::vector<int64_t> streams_of_pairs(const Attributes& attributes) {
  constexpr int64_t kMostPairs = 1 << 16;
  const ShapeView sections = attributes.integers("mrope_section");
  const auto is_size = [](int64_t size) { return size >= 0 && size <= kMostPairs; };
  if (sections.size() != 3 || !std::ranges::all_of(sections, is_size))
    reject({"mrope_section must be three sizes, not ", sections});
  const int64_t layout = attributes.integer("mrope_layout", 0);
  if (layout != 0 && layout != 1) reject({"there is no mrope_layout ", layout});
  std::vector<int64_t> streams;
  for (int64_t pair = 0; pair < sections[0] + sections[1] + sections[2]; ++pair) {
    if (layout == 1) {
      streams.push_back(pair < 3 * sections[static_cast<size_t>(pair % 3)] ? pair % 3 : 0);
    } else {
      streams.push_back((pair >= sections[0] ? 1 : 0) +
                        (pair >= sections[0] + sections[1] ? 1 : 0));
    }
  }
  return streams;
}

/// Each token gets angles of its own, from the rows of its three positions.
bool expand_multimodal(Expansion& graph, const Node& node) {
  if (node.attributes.real("scale", 1) != 1) decline({"a scale is not supported"});
  Value* positions = node.inputs[1];
  if (known_shape(positions).size() != 3) reject({"position_ids must be [3,batch,tokens]"});
  Value* streams = graph.integers(streams_of_pairs(node.attributes));
  const auto angles_from = [&](Value* table) {
    Value* chosen = nullptr;
    for (const double stream : {0, 1, 2}) {
      Value* index = graph.scalar(stream, ElementType::int64);
      Value* rows = graph.emit("Gather", {table, graph.emit("Gather", {positions, index})});
      chosen = chosen ? graph.emit("Where", {graph.emit("Equal", {streams, index}), rows, chosen})
                      : rows;
    }
    return chosen;
  };
  Attributes attributes = node.attributes;
  const Dims& input = known_shape(node.inputs[0]);
  const Dims& table = known_shape(node.inputs[2]);
  if (attributes.integer("num_heads", 0) == 0 && input.size() == 3 && table.size() == 2 &&
      input[2].is_constant() && table[1].is_constant() && table[1].value() > 0) {
    attributes.set_integer("num_heads", input[2].value() / (2 * table[1].value()));
  }
  Value* rotated = graph.emit(
      "RotaryEmbedding", {node.inputs[0], angles_from(node.inputs[2]), angles_from(node.inputs[3])},
      attributes);
  return graph.replace_outputs(node, {rotated});
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded({"com.microsoft.MRotaryEmbedding",
              "interleaved is_packed_batching mrope_layout mrope_section num_heads "
              "rotary_embedding_dim scale"},
             4, 4, rotary_type, expand_multimodal),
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

RotaryLines::RotaryLines(const Node& node, const Operands& operands)
    : cosines(operands.inputs[inputs_of(node).cosines]),
      sines(operands.inputs[inputs_of(node).sines]),
      pairs(static_cast<size_t>(cosines.shape.back())),
      is_interleaved(node.attributes.flag("interleaved")),
      positions_(operands.input(inputs_of(node).positions)),
      counts_from_first_(counts_from_first(node, positions_.shape.size())) {
  const ShapeView shape = operands.inputs[0].shape;
  const AxisSplit split(shape, shape.size() - 2, shape.size() - 1);
  count = split.outer * split.length;
  length = split.inner;
  features =
      static_cast<size_t>(features_per_head(node, to_dims(shape), cosines.shape.back()).value());
  tokens_ = split.length;
  lines_per_sample_ = count / static_cast<size_t>(shape[0]);
}

size_t RotaryLines::table_row(size_t line) const {
  const size_t first = line / lines_per_sample_ * tokens_;
  const size_t token = line % tokens_;
  const int64_t rows = cosines.shape[0];
  if (!positions_) return (rows == 1 ? 0 : first) + token;

  const size_t index = counts_from_first_ ? 0 : (positions_.shape[0] == 1 ? 0 : first) + token;
  int64_t position = index_at(positions_, index);
  if (counts_from_first_ && position >= 0 && position < rows)
    position += static_cast<int64_t>(token);
  if (position < 0 || position >= rows) {
    reject({"position ", position, " is outside the tables, which have ", rows, " rows"});
  }
  return static_cast<size_t>(position);
}

std::span<const Operator> rotary_embedding_operators() { return kOperators; }

}  // namespace twinfer::engine
