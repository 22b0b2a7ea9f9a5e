// One segment, made ready for one set of shapes.
#pragma once

#include "engine/runtime/program.h"

namespace twinfer::engine {

/// Where an operand lives during a run.
struct Placement {
  enum class Kind { nowhere, fixed, slot, arena };

  ElementType type = ElementType::float32;
  Shape shape;
  Kind kind = Kind::nowhere;
  size_t place = 0;  // An index into the plan's fixed tensors or the run's slots, or an offset.
};

struct Plan {
  std::vector<Placement> placements;  // One for each of the segment's operands.
  std::vector<Tensor> fixed;          // Constants, and the results of arithmetic on shapes.
  /// The stages that a run executes. Views, and stages that no wanted output needs, are left out.
  std::vector<const Stage*> steps;
  size_t arena_bytes = 0;
  size_t scratch_bytes = 0;
};

/// `slots` holds the segment's imports. `needed` says, by value id, what the run must compute.
Plan make_plan(const Segment& segment, std::span<const Tensor> slots,
               std::span<const uint8_t> needed, Allocator& allocator);

/// Inside a catch block: a model that loaded is sound, so blames the run's inputs for what failed.
[[noreturn]] void rethrow_in_run(const Node& node);

}  // namespace twinfer::engine
