// A plan: for one segment and one set of input shapes, the steps to execute and the location of
// each tensor.
#pragma once

#include "engine/compile/segment.h"
#include "engine/memory/lifetimes.h"

namespace twinfer::engine {

/// Where a tensor's elements are during a run.
struct Location {
  enum class Kind { nowhere, fixed, slot, pool };

  ElementType type = ElementType::float32;
  Shape shape;
  Kind kind = Kind::nowhere;
  size_t index = 0;  // Among the plan's fixed tensors, the run's slots or the pool's buffers.
  size_t offset = 0;
};

struct Step {
  const CompiledNode* compiled = nullptr;
  size_t scratch_offset = 0;
  /// True of a Concat or TensorScatter that is the last to read its first input, a whole slot.
  bool may_reuse_input = false;
};

struct Plan {
  std::vector<Location> locations;  // One for each of the segment's operands.
  std::vector<Tensor> fixed;        // Constants, and the results of arithmetic on shapes.
  /// Views, and nodes that no wanted output needs, take no step.
  std::vector<Step> steps;
  std::vector<Block> blocks;
  std::vector<size_t> buffer_bytes;
  size_t scratch_bytes = 0;
  std::unique_ptr<CountedBytes> counted;  // The memory of these lists.
};

/// `slots` holds the segment's imports, and `needed` is from Program::find_needed. If the blocks
/// fit in those of `largest_plan`, which may be null, they take the same places.
///
/// `previous` may be a plan for the same needs. Nodes whose inputs are as they were there keep
/// their shapes without applying their rules, as most do from one step of a decoder to the next.
Plan make_plan(const Segment& segment, std::span<const Datum> slots,
               std::span<const uint8_t> needed, GraphContext& context, const Plan* largest_plan,
               const Plan* previous);

/// Inside a catch block: a model that loaded is sound, so blames the run's inputs for what failed.
[[noreturn]] void rethrow_in_run(const Node& node, std::span<const TensorView> inputs);

}  // namespace twinfer::engine
