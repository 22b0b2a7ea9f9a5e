#pragma once

#include "engine/core/model_metadata.h"
#include "engine/graph/graph.h"
#include "engine/onnx/weight_sources.h"

namespace twinfer::engine {

/// A part of a model that the engine cannot run.
struct Unsupported {
  std::string name;    // Of the node, input or initializer.
  std::string op;      // Or "input", "output" or "initializer".
  std::string reason;  // Empty for an operator that the engine lacks.
};

struct StoredModel {
  /// Only its inputs and constants have types and shapes yet.
  Graph graph;
  bool is_prepared = false;
  /// The graph leaves these nodes out. Their outputs remain, as float32 values with no producer.
  std::vector<Unsupported> unsupported;
  /// It counts against the memory limit for as long as it lives.
  std::shared_ptr<const ModelMetadata> metadata;

  /// Throws if anything is unsupported, and names it all, so that one try shows the whole gap.
  void require_support() const;
};

/// Reads an ONNX model. Large constants are read later, so both sources must outlast loading.
StoredModel read_model(const ByteSource& source, const WeightSources& weights,
                       std::shared_ptr<Allocator> allocator);

}  // namespace twinfer::engine
