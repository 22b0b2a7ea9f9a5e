#pragma once

#include "engine/backends/backend.h"

namespace twinfer::engine {

inline constexpr size_t kNone = SIZE_MAX;

class LateExpansion;
class Program;

/// A node of the graph, with the layer that runs it.
struct CompiledNode {
  const Node* node = nullptr;
  size_t id = 0;  // Of the node's first output.
  /// Null for arithmetic on shapes, which happens while planning.
  std::unique_ptr<Layer> layer;
  std::string_view backend;
  std::vector<std::string> refusals;                        // Of the backends before that one.
  std::vector<std::shared_ptr<const Program>> subprograms;  // One for each subgraph.
  const LateExpansion* late_expansion = nullptr;            // The layer, if it is one.
  /// Tells the node's random numbers, or those within it, from every other node's.
  uint64_t random_stream = 0;
  // Places in the segment's `operands`. kNone for an input that is left out.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;

  [[nodiscard]] bool is_standalone() const {
    return layer && layer->mode() != Layer::Mode::planned;
  }
};

/// A run of nodes that is planned as a whole, because all their shapes are known before the first
/// one starts. A shape that depends on computed data starts a new segment, and a standalone node
/// has one to itself.
struct Segment {
  struct Operand {
    const Value* value = nullptr;
    /// Where a run keeps what enters a segment, or is needed after it. kNone for the rest.
    size_t slot = kNone;
    bool is_imported = false;
    /// True of what a layer of this segment writes.
    bool is_computed = false;
    /// True of an import that nothing reads after this segment.
    bool expires = false;
    /// True if planning reads its elements.
    bool decides_shapes = false;
    /// True if a node needs its elements on the host.
    bool is_read = false;
  };

  std::vector<CompiledNode> nodes;
  std::vector<Operand> operands;
};

}  // namespace twinfer::engine
