// What the classifiers and regressors of ai.onnx.ml share.
#pragma once

#include "engine/ops/expansion.h"

namespace twinfer::engine {

/// Numbered as TreeEnsemble numbers them.
enum class PostTransform { none, softmax, logistic, softmax_zero, probit };

PostTransform post_transform_of(const Attributes& attributes);
void transform_scores(PostTransform transform, std::span<double> row);

/// Throws unless the input holds plain numbers.
void require_numbers(const Inference& node, size_t input);
/// A type rule: it takes numbers, and gives float32.
void gives_floats(const Inference& node);
/// The same, after a first output of labels.
void gives_labels_and_floats(const Inference& node);

/// The rows of input 0, which is a matrix or one row. Unknown if its rank is.
Dim rows_of(const Inference& node);

/// The labels of a classifier that runs. Throws if they are missing, or are still strings.
std::span<const int64_t> integer_labels(const Attributes& attributes);
/// Makes a classifier whose labels are strings give their positions, and picks them after it.
bool expand_string_labels(Expansion& graph, const Node& node);

/// An operator of that domain that is always expanded. It checks the types of its inputs itself.
constexpr Operator expanded_on_any_type(OperatorNames name, size_t min_inputs, size_t max_inputs,
                                        void (*type_rule)(const Inference&),
                                        bool (*expand)(Expansion&, const Node&),
                                        size_t max_outputs = 1) {
  Operator op = expanded(name, min_inputs, max_inputs, type_rule, expand, max_outputs);
  op.traits = Operator::kRareValues;
  return op;
}

}  // namespace twinfer::engine
