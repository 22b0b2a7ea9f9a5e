// The operators that make or take maps. See Datum for how those are held.
#include "engine/ops/catalog.h"
#include "engine/ops/ml/scores.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

// PairUp takes a list of keys and rows of values. SplitMap gives a map's two lists.

void pair_type(const Inference& node) {
  if (!node.inputs[0]->is_tensor() || !node.inputs[1]->is_tensor()) reject({"it takes tensors"});
  TensorInfo& maps = node.outputs[0];
  maps.kind = ValueKind::sequence_of_maps;
  maps.key_type = node.type(0);
  maps.type = node.type(1);
}

void pair_shape(const Inference& node) {
  require_shape(node, 0, {Dim::unknown()}, "the list of labels");
  require_shape(node, 1, {Dim::unknown(), node.shape(0)[0]}, "the input");
}

void pair_up(const Production& call) {
  Sequence& parts = call.outputs[0].sequence = Sequence(call.allocator);
  for (const Datum& input : call.inputs) parts.append(input.tensor);
}

void zip_type(const Inference& node) {
  gives_floats(node);
  node.outputs[0].kind = ValueKind::sequence_of_maps;
  if (!node.attributes.texts("classlabels_strings").empty())
    node.outputs[0].key_type = ElementType::string;
}

bool expand_zip(Expansion& graph, const Node& node) {
  const Tensor labels = list_attribute(
      node.attributes, {"classlabels_strings", "classlabels_int64s"}, graph.graph().allocator());
  if (!labels || labels.type() != node.output()->info.key_type) reject({"it has no class labels"});
  Value* rows = graph.cast(node.inputs[0], ElementType::float32);
  if (!rows->info.shape || rows->info.shape->size() != 2)
    rows = graph.emit("Flatten", {rows}, Attributes().set_integer("axis", -1));
  return graph.replace_outputs(
      node, {graph.emit("twinfer.PairUp", {graph.graph().add_constant(labels), rows})});
}

void takes_map(const Inference& node) {
  if (node.inputs[0]->kind != ValueKind::map) reject({"it takes a map"});
  like_first(node);
}

void split_type(const Inference& node) {
  takes_map(node);
  node.outputs[0].type = node.inputs[0]->key_type;
  for (TensorInfo& output : node.outputs) output.shape = Dims{Dim::unknown()};
}

void split_map(const Production& call) {
  for (size_t i = 0; i < call.outputs.size(); ++i)
    call.outputs[i] = call.inputs[0].sequence.tensors()[i];
}

/// One row of `length` that has the values at these positions, and is blank elsewhere. A position
/// may be `length`, for a value that is dropped.
Value* spread(Expansion& graph, Value* values, Value* positions, int64_t length, Value* blank) {
  Value* row = emit_on_any_type(graph, "Expand", {blank, graph.integers({length + 1})});
  row = emit_on_any_type(graph, "ScatterElements", {row, positions, values});
  row = emit_on_any_type(graph, "Slice", {row, graph.integers({0}), graph.integers({length})});
  return emit_on_any_type(graph, "Reshape", {row, graph.integers({1, length})});
}

bool expand_dict_vectorizer(Expansion& graph, const Node& node) {
  Allocator& allocator = graph.graph().allocator();
  const Tensor vocabulary =
      list_attribute(node.attributes, {"string_vocabulary", "int64_vocabulary"}, allocator);
  if (!vocabulary) reject({"it has no vocabulary"});
  const std::vector<Value*> parts = graph.emit_outputs(2, "twinfer.SplitMap", node.inputs, {});
  Value* blank = graph.graph().add_constant(zeros(allocator, parts[1]->info.type, {}));
  return graph.replace_outputs(
      node, {spread(graph, parts[1], find_keys(graph, parts[0], vocabulary), vocabulary.shape()[0],
                    blank)});
}

void cast_map_type(const Inference& node) {
  takes_map(node);
  constexpr std::array kTypes{ElementType::float32, ElementType::string, ElementType::int64};
  node.outputs[0].type =
      kTypes[node.attributes.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
}

bool expand_cast_map(Expansion& graph, const Node& node) {
  const ElementType type = node.output()->info.type;
  const std::vector<Value*> parts = graph.emit_outputs(2, "twinfer.SplitMap", node.inputs, {});
  Value* values = cast_numbers_or_strings(graph, parts[1], type);
  if (node.attributes.choice("map_form", {"DENSE", "SPARSE"}) == 0) {
    Value* by_key = graph.emit_outputs(2, "Unique", std::array{parts[0]}, {})[1];
    Value* row = graph.emit("Unsqueeze", {by_key, graph.integers({0})});
    return graph.replace_outputs(node, {emit_on_any_type(graph, "Gather", {values, row})});
  }
  const int64_t length = node.attributes.integer("max_map", 1);
  if (length < 1 || length >= kMaxElements) reject({"max_map ", length, " is out of range"});
  Value* dropped = graph.integers({length});
  Value* positions = graph.emit("Where", {graph.emit("Less", {parts[0], graph.integers({0})}),
                                          dropped, graph.emit("Min", {parts[0], dropped})});
  return graph.replace_outputs(node,
                               {spread(graph, values, positions, length,
                                       cast_numbers_or_strings(graph, graph.scalar(0), type))});
}

constexpr uint16_t kMaps = Operator::kRareValues | Operator::kContainers;

constexpr auto kOperators = std::to_array<Operator>({
    expanded_on_any_type({"ai.onnx.ml.ZipMap", "classlabels_int64s classlabels_strings"}, 1, 1,
                         zip_type, expand_zip),
    with_expansion({{"ai.onnx.ml.DictVectorizer", "int64_vocabulary string_vocabulary"},
                    1,
                    1,
                    takes_map,
                    no_shape,
                    nullptr,
                    kMaps},
                   expand_dict_vectorizer),
    with_expansion({{"ai.onnx.ml.CastMap", "cast_to map_form max_map"},
                    1,
                    1,
                    cast_map_type,
                    no_shape,
                    nullptr,
                    kMaps},
                   expand_cast_map),
    producing({"twinfer.PairUp", 2, 2, pair_type, pair_shape, nullptr, kMaps}, pair_up),
    producing({"twinfer.SplitMap", 1, 1, split_type, no_shape, nullptr, kMaps, 0, 2}, split_map),
});

}  // namespace

std::span<const Operator> map_operators() { return kOperators; }

}  // namespace twinfer::engine
