// The questions that passes ask of a graph.
#pragma once

#include "engine/ops/operator.h"

namespace twinfer::engine {

/// True if it is float32, and its rank is known.
bool is_float_tensor(const Value* value);
inline size_t rank_of(const Value* value) { return value->info.shape->size(); }

/// The node that makes `value`, if it is an `op` and nothing else uses the value.
Node* sole_producer(const Value* value, std::string_view op);

/// `value * factor`, or `value + factor`.
struct WithScalar {
  Value* value;
  float scalar;
};

/// Matches an Add or a Mul of a tensor and a finite constant number. A Div counts as a Mul.
std::optional<WithScalar> match_scalar(const Node* node, std::string_view op);
/// Looks through a product with a number that nothing else uses. The number is 1 if there is none.
WithScalar unscaled(Value* value);

/// True of a constant that varies along nothing but the last axis of `tensor`.
bool is_per_channel(const Value* constant, const Value* tensor);

/// The elements of a constant list of at most one integer for each axis.
std::optional<Shape> constant_list(const Value* value);

Attributes with_permutation(const Permutation& permutation);

}  // namespace twinfer::engine
