// The cpu backend's passes, in the order in which they run. Like the shared ones, each depends on
// the model alone.
#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine {

/// Recognises RMS normalization.
void fuse_rms_norm(Graph& graph);

/// Turns products of 8-bit tensors, however they are written, into the integer operators of
/// ops/fused.h. It folds the quantized weights that `simplify` left and no kernel takes.
void lower_quantized(Graph& graph);

/// Turns convolutions and products with constant weights into the affine operators of ops/fused.h,
/// and batch normalization into a product and a sum.
void lower_weighted(Graph& graph);

/// Carries the channels-last layout from each convolution through the nodes that follow it.
void propagate_channels_last(Graph& graph);

/// Moves scales, biases, residuals, activations and quantization into the affine operator before
/// them.
void fuse_epilogues(Graph& graph);

/// Keeps arithmetic, activations and averages in 8 bits where they lie between quantized tensors.
void fuse_quantized(Graph& graph);

/// Joins a depthwise convolution and its pointwise neighbours, where the image between them is
/// large.
void fuse_separable(Graph& graph);

}  // namespace twinfer::engine
