// FlexAttention. The reader puts its two subgraphs in line, between the halves that are here.
#include "engine/ops/attention/heads.h"
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"

namespace twinfer::engine {
namespace {

/// Keys or values, with a copy of each head for each query head that shares it.
Value* for_each_head(Expansion& graph, Value* shared, Value* by_query_head) {
  if (known_shape(shared).size() != 4 || known_shape(by_query_head).size() != 4)
    reject({"its inputs must be [batch,heads,tokens,features]"});
  const Dim& heads = known_shape(by_query_head)[1];
  require_even_groups(heads, known_shape(shared)[1]);
  if (always_equal(heads, known_shape(shared)[1])) return shared;
  Value* group = graph.emit("Div", {graph.size_of(by_query_head, 1), graph.size_of(shared, 1)});
  return graph.emit("Gather",
                    {shared, graph.emit("Div", {graph.indices_along(by_query_head, 1), group})},
                    Attributes().set_integer("axis", 1));
}

void scores_type(const Inference& node) {
  all_floating(node);
  const auto precision = static_cast<int64_t>(arithmetic_type(node.type(0)));
  node.outputs[0].type =
      element_type_numbered(node.attributes.integer("softmax_precision", precision));
}

/// From the queries and the keys.
bool expand_scores(Expansion& graph, const Node& node) {
  const ElementType type = arithmetic_type(node.output()->info.type);
  Value* query = graph.cast(node.inputs[0], type);
  Value* key = graph.cast(for_each_head(graph, node.inputs[1], query), type);
  Value* scale =
      node.attributes.has("scale")
          ? graph.scalar(node.attributes.real("scale", 1), type)
          : graph.emit("Reciprocal",
                       {graph.emit("Sqrt", {graph.cast(graph.size_of(query, 3), type)})});
  Value* products = graph.emit("MatMul", {query, graph.transpose(key, Shape{0, 1, 3, 2})});
  return graph.replace_outputs(node, {graph.emit("Mul", {products, scale})});
}

/// From the values and the probabilities.
bool expand_result(Expansion& graph, const Node& node) {
  const ElementType type = arithmetic_type(node.inputs[1]->info.type);
  Value* value = graph.cast(for_each_head(graph, node.inputs[0], node.inputs[1]), type);
  return graph.replace_outputs(node,
                               {graph.emit("MatMul", {graph.cast(node.inputs[1], type), value})});
}

constexpr std::array kOperators{
    expanded({"ai.onnx.preview.FlexAttention", "prob_mod scale score_mod softmax_precision"}, 3, 3,
             all_floating, nullptr),
    expanded({"twinfer.FlexScores", "scale softmax_precision"}, 2, 2, scores_type, expand_scores),
    expanded("twinfer.FlexResult", 2, 2, each_floating, expand_result),
};

}  // namespace

std::span<const Operator> flex_attention_operators() { return kOperators; }

}  // namespace twinfer::engine
