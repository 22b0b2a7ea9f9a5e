// The cpu backend's passes, in the order in which they run. Like the shared ones, each depends on
// the model alone.
#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// True of a Concat that adds tokens to an input of its graph, as a decoder does to its cache.
bool extends_input(const Node* node);
/// Makes such caches values of their own, which attention reads in place. It is only for a graph
/// that has one, so that a page's first download can do without it.
void fuse_caches(Graph& graph);

/// Turns products of 8-bit tensors, however they are written, into the integer operators of
/// ops/fused.h. It folds the quantized weights that `simplify` left and no kernel takes.
void lower_quantized(Graph& graph);

/// Turns convolutions and products with constant weights into the affine operators of ops/fused.h,
/// and batch normalization into a product and a sum.
void lower_weighted(Graph& graph);

/// Marks the convolutions that come before the first transposed one, as in a speech synthesizer.
void mark_coarse_signals(Graph& graph);

/// Writes the reductions and norms that no kernel takes as those that one does.
void lower_reductions(Graph& graph);

/// Carries each convolution's layout, which has channels last, through the nodes around it.
void propagate_layouts(Graph& graph);

/// Recognises RMS normalization.
void fuse_rms_norm(Graph& graph);

/// Moves scales, biases, residuals, activations and quantization into the affine operator before
/// them.
void fuse_epilogues(Graph& graph);

/// Keeps arithmetic, activations and averages in 8 bits where they lie between quantized tensors.
void fuse_quantized(Graph& graph);

/// Makes each chain of elementwise nodes one Map, or the end of the product before it.
void fuse_maps(Graph& graph);

/// Joins a depthwise convolution and its pointwise neighbours, where the image between them is
/// large.
void fuse_separable(Graph& graph);

}  // namespace twinfer::engine
