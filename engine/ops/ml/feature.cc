// The operators that prepare numeric features: scaling, imputing, selecting, joining and measuring.
#include <cmath>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/ml/scores.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

/// Null if there is none.
Value* numbers_of(Expansion& graph, const Node& node, std::initializer_list<const char*> names,
                  ElementType type) {
  const Tensor list = list_attribute(node.attributes, names, graph.graph().allocator());
  return list ? graph.cast(graph.graph().add_constant(list), type) : nullptr;
}

Value* as_reals(Expansion& graph, Value* x) { return graph.cast(x, arithmetic_type(x->info.type)); }

bool expand_scaler(Expansion& graph, const Node& node) {
  Value* x = as_reals(graph, node.inputs[0]);
  if (Value* offset = numbers_of(graph, node, {"offset"}, x->info.type))
    x = graph.emit("Sub", {x, offset});
  if (Value* scale = numbers_of(graph, node, {"scale"}, x->info.type))
    x = graph.emit("Mul", {x, scale});
  return graph.replace_outputs(node, {x});
}

bool expand_normalizer(Expansion& graph, const Node& node) {
  constexpr std::array kReductions{"ReduceMax", "ReduceL1", "ReduceL2"};
  Value* x = as_reals(graph, node.inputs[0]);
  Value* norm = graph.emit(kReductions[node.attributes.choice("norm", {"MAX", "L1", "L2"})],
                           {graph.emit("Abs", {x}), graph.integers({-1})});
  Value* is_zero = graph.emit("Equal", {norm, graph.scalar(0, x->info.type)});
  return graph.replace_outputs(
      node, {graph.emit("Div",
                        {x, graph.emit("Where", {is_zero, graph.scalar(1, x->info.type), norm})})});
}

bool expand_binarizer(Expansion& graph, const Node& node) {
  Value* x = as_reals(graph, node.inputs[0]);
  return graph.replace_outputs(
      node, {graph.emit("Greater",
                        {x, graph.scalar(node.attributes.real("threshold", 0), x->info.type)})});
}

bool expand_imputer(Expansion& graph, const Node& node) {
  Value* x = node.inputs[0];
  const ElementType type = x->info.type;
  Value* imputed = numbers_of(graph, node, {"imputed_value_floats", "imputed_value_int64s"}, type);
  if (!imputed) reject({"it has no imputed values"});
  const float real = node.attributes.real("replaced_value_float", 0);
  Value* replaced =
      is_floating(type)
          ? graph.scalar(real, type)
          : graph.cast(graph.integers({node.attributes.integer("replaced_value_int64", 0)}), type);
  Value* is_missing = is_floating(type) && std::isnan(real) ? graph.emit("IsNaN", {x})
                                                            : graph.emit("Equal", {x, replaced});
  return graph.replace_outputs(node, {graph.emit("Where", {is_missing, imputed, x})});
}

bool expand_extractor(Expansion& graph, const Node& node) {
  const bool is_one_row = known_shape(node.inputs[0]).size() == 1;
  Value* columns = graph.emit(
      "Reshape", {node.inputs[1], is_one_row ? graph.integers({1, -1}) : graph.integers({-1})});
  return graph.replace_outputs(node, {emit_on_any_type(graph, "Gather", {node.inputs[0], columns},
                                                       Attributes().set_integer("axis", -1))});
}

bool expand_vectorizer(Expansion& graph, const Node& node) {
  const ShapeView widths = node.attributes.integers("inputdimensions");
  if (widths.size() != node.inputs.size())
    reject({"inputdimensions must have a size for each input"});
  std::vector<Value*> parts;
  for (size_t i = 0; i < widths.size(); ++i) {
    Value* rows =
        graph.emit("Flatten", {graph.cast(node.inputs[i], ElementType::float32)},
                   Attributes().set_integer("axis", known_shape(node.inputs[i]).size() > 1));
    // Padding by less than zero cuts.
    Value* lack = graph.emit("Sub", {graph.integers({widths[i]}), graph.size_of(rows, 1)});
    parts.push_back(graph.emit("Pad", {rows, graph.concat(0, {graph.integers({0, 0, 0}), lack})}));
  }
  return graph.replace_outputs(node,
                               {graph.emit("Concat", parts, Attributes().set_integer("axis", 1))});
}

void distance_shape(const Inference& node) {
  static_cast<void>(node.attributes.choice("metric", {"sqeuclidean", "euclidean"}));
  require_shape(node, 0, {Dim::unknown(), Dim::unknown()}, "the first input");
  require_shape(node, 1, {Dim::unknown(), node.shape(0)[1]}, "the second input");
  node.set_shape({node.shape(0)[0], node.shape(1)[0]});
}

/// From each row of one matrix to each of the other.
void distances(const Invocation& call) {
  const Tensor a = call.widened(0);
  const Tensor b = call.widened(1);
  const auto depth = static_cast<size_t>(a.shape()[1]);
  const auto columns = static_cast<size_t>(b.shape()[0]);
  const bool takes_root = call.attributes.text("metric", "") == "euclidean";
  call.for_ranges(call.output().size(), depth, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const double* const x = a.as<double>() + i / columns * depth;
      const double* const y = b.as<double>() + i % columns * depth;
      count_work(depth);
      double sum = 0;
      for (size_t k = 0; k < depth; ++k) sum += (x[k] - y[k]) * (x[k] - y[k]);
      if (takes_root) sum = std::sqrt(sum);
      write_elements(&sum, 1, call.output(), i);
    }
  });
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded_on_any_type("ai.onnx.ml.ArrayFeatureExtractor", 2, 2, like_first, expand_extractor),
    expanded({"ai.onnx.ml.Binarizer", "threshold"}, 1, 1, all_numeric, expand_binarizer),
    expanded({"ai.onnx.ml.FeatureVectorizer", "inputdimensions"}, 1, Operator::kVariadic,
             gives_floats, expand_vectorizer),
    expanded(
        {"ai.onnx.ml.Imputer",
         "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
        1, 1, all_numeric, expand_imputer),
    expanded({"ai.onnx.ml.Normalizer", "norm"}, 1, 1, gives_floats, expand_normalizer),
    expanded({"ai.onnx.ml.Scaler", "offset scale"}, 1, 1, gives_floats, expand_scaler),
    {{"com.microsoft.CDist", "metric"},
     2,
     2,
     all_floating,
     distance_shape,
     distances,
     Operator::kTuned},
});

}  // namespace

std::span<const Operator> feature_operators() { return kOperators; }

}  // namespace twinfer::engine
