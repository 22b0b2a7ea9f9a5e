#pragma once

#include "engine/quantize/model/weighted_layer.h"

namespace twinfer::engine::quant {

/// A model as the quantizer sees it: the source's own nodes, names and opset, with only its
/// constants and layers folded. No backend has touched it, so one profile serves them all.
struct FloatModel {
  /// A node of the source.
  struct Origin {
    std::string name;
    std::string op;
    std::string kept_as;  // Its own name, or that of the layer which it was folded into.
  };

  /// Takes a graph as it was read, and reads all its weights. Throws if it is quantized already.
  explicit FloatModel(Graph source);

  /// Every value that is not constant has a name of its own.
  Graph graph;
  std::string hash;
  std::vector<WeightedLayer> layers;  // Those of the main graph first, in running order.
  std::vector<std::optional<size_t>> layer_of_node;  // For each node of the main graph.
  std::vector<size_t> owners;                        // For each layer: see shared_weights.h.
  std::vector<Origin> origins;
  bool was_half = false;  // True if the source computes in float16 or bfloat16.
};

}  // namespace twinfer::engine::quant
