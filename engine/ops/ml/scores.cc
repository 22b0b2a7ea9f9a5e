#include "engine/ops/ml/scores.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/math/scalar_math.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

/// The inverse of the normal distribution function, by Newton's method on the logarithm of its
/// tail.
double normal_quantile(double p) {
  const double tail = std::min(p, 1 - p);
  if (!(tail > 0)) return tail == 0 ? (p - 0.5) * INFINITY : NAN;
  double x = std::sqrt(-2 * math::log(2 * tail));
  for (int i = 0; i < 6; ++i) {
    const double beyond = math::erfc(x / std::numbers::sqrt2) / 2;
    const double density = math::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    x += math::log(beyond / tail) * beyond / density;
  }
  return p < 0.5 ? -x : x;
}

void normalize_exponentials(std::span<double> row, bool keeps_zeros) {
  const double largest = std::ranges::max(row);
  double sum = 0;
  for (double& x : row) sum += x = keeps_zeros && std::fabs(x) <= 1e-7 ? 0 : math::exp(x - largest);
  for (double& x : row) x /= sum;
}

/// Trees and the others name it differently.
const char* integer_labels_name(const Attributes& attributes) {
  return attributes.has("nodes_modes") ? "classlabels_int64s" : "classlabels_ints";
}

}  // namespace

PostTransform post_transform_of(const Attributes& attributes) {
  const Attribute* given = attributes.find("post_transform");
  if (given && given->kind == Attribute::Kind::integer) {
    const int64_t number = given->integers[0];
    if (number < 0 || number > 4) reject({"there is no post_transform ", number});
    return static_cast<PostTransform>(number);
  }
  return static_cast<PostTransform>(attributes.choice(
      "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

void transform_scores(PostTransform transform, std::span<double> row) {
  using enum PostTransform;
  if (transform == none) return;
  if (transform == logistic || transform == probit) {
    for (double& x : row) x = transform == logistic ? 1 / (1 + math::exp(-x)) : normal_quantile(x);
    return;
  }
  normalize_exponentials(row, transform == softmax_zero);
}

void require_numbers(const Inference& node, size_t input) {
  const ElementType type = node.type(input);
  if (is_rare(type) || is_packed(type)) reject({"it takes numbers, not ", type});
}

void gives_floats(const Inference& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) require_numbers(node, i);
  for (TensorInfo& output : node.outputs) output.type = ElementType::float32;
}

void gives_labels_and_floats(const Inference& node) {
  gives_floats(node);
  node.outputs[0].type = node.attributes.texts("classlabels_strings").empty() ? ElementType::int64
                                                                              : ElementType::string;
}

Dim rows_of(const Inference& node) {
  if (!node.inputs[0]->shape) return Dim::unknown();
  const Dims& shape = node.shape(0);
  if (shape.empty() || shape.size() > 2)
    reject({"its input must be a matrix or one row, not ", to_text(shape)});
  return shape.size() == 1 ? 1 : shape[0];
}

std::span<const int64_t> integer_labels(const Attributes& attributes) {
  const std::span<const int64_t> labels = attributes.integers(integer_labels_name(attributes));
  if (labels.empty() || !attributes.texts("classlabels_strings").empty())
    reject({"it needs class labels of one kind"});
  return labels;
}

bool expand_string_labels(Expansion& graph, const Node& node) {
  const Tensor labels =
      list_attribute(node.attributes, {"classlabels_strings"}, graph.graph().allocator());
  if (!labels) return false;
  std::vector<int64_t> positions(labels.size());
  std::iota(positions.begin(), positions.end(), 0);
  Attributes attributes = node.attributes;
  attributes.set_integers(integer_labels_name(attributes), positions);
  attributes.add("classlabels_strings", Attribute::Kind::texts);
  const std::vector<Value*> results = graph.emit_outputs(2, node.op->name, node.inputs, attributes);
  return graph.replace_outputs(node, {pick(graph, labels, results[0]), results[1]});
}

}  // namespace twinfer::engine
