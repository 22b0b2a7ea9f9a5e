#pragma once

#include "engine/ops/operator.h"
#include "engine/quantize/model/graph_builder.h"

namespace twinfer::engine::quant {

/// An operator that shows its inputs to a function while a graph runs. Backends fuse and lower what
/// lies around it as they like, but must hand it the value as the source model defines it, and
/// the value's memory is reused as soon as it has been seen.
class Probe : private Operator {
 public:
  using Observer = std::function<void(size_t index, std::span<const TensorView> inputs)>;

  /// It outlives the graphs that it is attached to.
  explicit Probe(Observer observer);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;

  /// Adds a node, and an output of the graph that keeps it alive.
  void attach(GraphBuilder& builder, size_t index, std::vector<Value*> inputs) const;
  /// For a subgraph, whose outputs are fixed. It gives a copy of the first input, a float32 tensor,
  /// and lives for as long as that is read.
  Value* insert(GraphBuilder& builder, size_t index, std::vector<Value*> inputs) const;

 private:
  Value* add(GraphBuilder& builder, size_t index, std::vector<Value*> inputs, bool copies) const;
  static void observe(const Invocation& call);

  Observer observer_;
};

}  // namespace twinfer::engine::quant
