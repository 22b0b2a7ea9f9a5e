// The questions that passes ask of a graph.
#pragma once

#include "engine/passes/rewriter.h"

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

/// True of a float32 tensor that is known to have one number for each row of `tensor`.
bool is_per_row(const Value* value, const Value* tensor);
/// True of a reduction of floats that leaves their last axis with one element, and no other.
bool reduces_last_axis(const Node& node);

/// The x of `mean(x)` along the last axis.
Value* match_mean(const Value* value);
/// The x and epsilon of `sqrt(mean(x^2) + epsilon)`.
std::optional<WithScalar> match_root_mean_square(const Value* value);

/// True of Conv, Gemm and MatMul.
bool is_weighted_product(const Node& node);
/// True of the output of a DequantizeLinear of constants, which `simplify` has left for a product.
bool is_dequantized_constant(const Value* value);
/// The constant that such a value is.
Value* fold_producer(Rewriter& rewriter, Value* value);

/// The flag of a Transpose that a pass has made to bring channels first again.
inline constexpr const char* kFromChannelsLast = "twinfer.from_channels_last";
Attributes to_channels_first(size_t rank);
/// Makes the current node a transpose of `twin`, which is its output with channels last.
void redefine_as_channels_first(Rewriter& rewriter, const Node& node, Value* twin);

/// The elements of a constant list of at most one integer for each axis.
std::optional<Shape> constant_list(const Value* value);

Attributes with_permutation(const Permutation& permutation);

}  // namespace twinfer::engine
