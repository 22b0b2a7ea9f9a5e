// A graph whose nodes have their layers, cut into the segments that are planned one at a time.
#pragma once

#include "engine/backends/backend.h"

namespace twinfer::engine {

inline constexpr size_t kNone = SIZE_MAX;

struct Stage {
  const Node* node = nullptr;
  /// Null for arithmetic on shapes, which happens while planning.
  std::unique_ptr<Layer> layer;
  // Places in the segment's `operands`. kNone for an input that is left out.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

/// Stages whose shapes all follow from what exists when the first one starts. A shape that depends
/// on a computed tensor starts a new segment.
struct Segment {
  struct Operand {
    const Value* value = nullptr;
    /// Where a run keeps a tensor that enters or leaves a segment. kNone for the rest.
    size_t slot = kNone;
    bool is_imported = false;
    /// True if planning reads its elements.
    bool decides_shapes = false;
  };

  std::vector<Stage> stages;
  std::vector<Operand> operands;
  std::vector<size_t> expiring_slots;  // Those that nothing reads after this segment.
};

class Program {
 public:
  /// Configures each node on the first backend that takes it. This is the last read of the model's
  /// source.
  Program(Graph graph, std::span<const std::unique_ptr<Backend>> backends, GraphContext& context);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] std::span<const Segment> segments() const { return segments_; }
  [[nodiscard]] size_t slot_count() const { return slot_count_; }
  /// kNone for a constant, or a value that stays within its segment.
  [[nodiscard]] size_t slot_of(const Value& value) const { return slots_[value.id]; }
  /// True if each run writes the value into a tensor of its own.
  [[nodiscard]] bool is_computed_by_run(const Value& value) const {
    return value.producer && !is_planned_[value.id];
  }

 private:
  void find_shape_arithmetic();
  void cut_into_segments();
  void assign_slots();
  void configure(std::span<const std::unique_ptr<Backend>> backends, GraphContext& context);

  Graph graph_;
  std::vector<Segment> segments_;
  size_t slot_count_ = 0;
  // By value id.
  std::vector<size_t> slots_;
  std::vector<uint8_t> decides_shapes_;
  std::vector<uint8_t> is_planned_;
};

}  // namespace twinfer::engine
