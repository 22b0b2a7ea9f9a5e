// LinearClassifier and LinearRegressor.
#include "engine/ops/catalog.h"
#include "engine/ops/ml/scores.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

void transform_shape(const Inference& node) {
  post_transform_of(node.attributes);
  require_rank_at_least(node, 0, 1);
  same_shape(node);
}

void transform(const Invocation& call) {
  const Tensor scores = call.widened(0);
  const auto length = static_cast<size_t>(scores.shape().back());
  const PostTransform wanted = post_transform_of(call.attributes);
  for (size_t first = 0; first < scores.size(); first += length)
    transform_scores(wanted, {scores.as<double>() + first, length});
  convert(scores.view(), call.output());
}

Value* transformed(Expansion& graph, const Node& node, Value* scores) {
  const PostTransform wanted = post_transform_of(node.attributes);
  if (wanted == PostTransform::none) return scores;
  if (wanted == PostTransform::softmax) return graph.emit("Softmax", {scores});
  if (wanted == PostTransform::logistic) return graph.emit("Sigmoid", {scores});
  return graph.emit("twinfer.TransformScores", {scores},
                    Attributes().set_integer("post_transform", static_cast<int64_t>(wanted)));
}

Value* linear_scores(Expansion& graph, const Node& node, int64_t columns) {
  const std::span<const float> weights = node.attributes.reals("coefficients");
  const std::span<const float> intercepts = node.attributes.reals("intercepts");
  if (weights.empty() || columns < 1 || std::ssize(weights) % columns != 0)
    reject({"its ", weights.size(), " coefficients do not make ", columns, " rows"});
  const ElementType type = arithmetic_type(node.inputs[0]->info.type);
  const auto constant = [&](std::span<const float> numbers, ShapeView shape) {
    Graph& owner = graph.graph();
    return graph.cast(
        owner.add_constant(Tensor::of(owner.allocator(), ElementType::float32, shape, numbers)),
        type);
  };
  Value* rows = graph.emit("Flatten", {graph.cast(node.inputs[0], type)},
                           Attributes().set_integer("axis", -1));
  return graph.emit(
      "Gemm",
      {rows, constant(weights, Shape{columns, std::ssize(weights) / columns}),
       intercepts.empty() ? nullptr : constant(intercepts, Shape{std::ssize(intercepts)})},
      Attributes().set_integer("transB", 1));
}

bool expand_regressor(Expansion& graph, const Node& node) {
  return graph.replace_outputs(
      node, {transformed(graph, node,
                         linear_scores(graph, node, node.attributes.integer("targets", 1)))});
}

bool expand_classifier(Expansion& graph, const Node& node) {
  const Tensor labels = list_attribute(node.attributes, {"classlabels_strings", "classlabels_ints"},
                                       graph.graph().allocator());
  if (!labels) reject({"it has no class labels"});
  const size_t intercepts = node.attributes.reals("intercepts").size();
  const size_t columns = intercepts > 0 ? intercepts : labels.size();
  Value* scores = linear_scores(graph, node, static_cast<int64_t>(columns));
  if (columns == 1 && labels.size() == 2) {
    scores = graph.concat(1, {graph.emit("Neg", {scores}), scores});
  } else if (columns != labels.size()) {
    reject({"it has ", columns, " intercepts for ", labels.size(), " classes"});
  }
  Value* best = graph.emit("ArgMax", {scores},
                           Attributes().set_integer("axis", 1).set_integer("keepdims", 0));
  return graph.replace_outputs(node, {pick(graph, labels, best), transformed(graph, node, scores)});
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded_on_any_type(
        {"ai.onnx.ml.LinearClassifier",
         "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
        1, 1, gives_labels_and_floats, expand_classifier, 2),
    expanded({"ai.onnx.ml.LinearRegressor", "coefficients intercepts post_transform targets"}, 1, 1,
             gives_floats, expand_regressor),
    {{"twinfer.TransformScores", "post_transform"}, 1, 1, all_floating, transform_shape, transform},
});

}  // namespace

std::span<const Operator> linear_model_operators() { return kOperators; }

}  // namespace twinfer::engine
