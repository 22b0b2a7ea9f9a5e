#include "engine/runtime/program.h"

namespace twinfer::engine {
namespace {

/// Keeps the offset planner's square small, so that planning time grows evenly with a graph.
constexpr size_t kMostStagesInSegment = 2048;

void keep_in_memory(Value& value) {
  if (value.is_constant()) value.info.constant = value.read();
}

}  // namespace

Program::Program(Graph graph, std::span<const std::unique_ptr<Backend>> backends,
                 GraphContext& context)
    : graph_(std::move(graph)),
      slots_(graph_.values.size(), kNone),
      decides_shapes_(graph_.values.size()),
      is_planned_(graph_.values.size()) {
  find_shape_arithmetic();
  cut_into_segments();
  assign_slots();
  configure(backends, context);
}

void Program::find_shape_arithmetic() {
  std::vector<uint8_t> follows_from_shapes(graph_.values.size());
  const auto is_known = [&](const Value* value) {
    return !value || value->is_constant() || follows_from_shapes[value->id];
  };
  for (const auto& node : graph_.nodes) {
    const bool follows = node->op->has(Operator::kShapeOnly) ||
                         (node->op->run && std::ranges::all_of(node->inputs, is_known));
    for (const Value* output : node->outputs) follows_from_shapes[output->id] = follows;
  }

  // A mask made from shapes may be large, so planning computes only what shapes need.
  for (size_t i = graph_.nodes.size(); i-- > 0;) {
    const Node& node = *graph_.nodes[i];
    const bool reads_shape = node.op->has(Operator::kShapeOnly);
    const bool is_planned =
        reads_shape || std::ranges::any_of(node.outputs, [&](const Value* output) {
          return follows_from_shapes[output->id] && decides_shapes_[output->id];
        });
    for (const Value* output : node.outputs) is_planned_[output->id] = is_planned;
    for (size_t input = 0; input < node.inputs.size() && !reads_shape; ++input) {
      if (node.inputs[input] && (is_planned || node.op->is_shape_operand(input))) {
        decides_shapes_[node.inputs[input]->id] = true;
      }
    }
  }
}

void Program::cut_into_segments() {
  // Each value's place among the operands of the last segment that had it.
  std::vector<size_t> places(graph_.values.size());
  const auto find = [&](const Value* value) -> const Segment::Operand* {
    const auto& operands = segments_.back().operands;
    const size_t place = places[value->id];
    return place < operands.size() && operands[place].value == value ? &operands[place] : nullptr;
  };
  const auto place = [&](const Value* value, bool is_input) {
    if (!value) return kNone;
    if (!find(value)) {
      places[value->id] = segments_.back().operands.size();
      segments_.back().operands.push_back(
          {value, kNone, is_input && !value->is_constant(), decides_shapes_[value->id] != 0});
    }
    return places[value->id];
  };

  for (const auto& node : graph_.nodes) {
    bool starts_segment =
        segments_.empty() || segments_.back().stages.size() == kMostStagesInSegment;
    for (size_t i = 0; i < node->inputs.size() && !starts_segment; ++i) {
      const Value* input = node->inputs[i];
      if (!input || !node->op->is_shape_operand(i) || !is_computed_by_run(*input)) continue;
      const Segment::Operand* operand = find(input);
      starts_segment = operand && !operand->is_imported;
    }
    if (starts_segment) segments_.emplace_back();
    Stage& stage = segments_.back().stages.emplace_back();
    stage.node = node.get();
    for (const Value* input : node->inputs) stage.inputs.push_back(place(input, true));
    for (const Value* output : node->outputs) stage.outputs.push_back(place(output, false));
  }
}

void Program::assign_slots() {
  const auto add_slot = [&](const Value* value) {
    if (value->is_constant() || slots_[value->id] != kNone) return false;
    slots_[value->id] = slot_count_++;
    return true;
  };
  std::ranges::for_each(graph_.inputs, add_slot);
  std::ranges::for_each(graph_.outputs, add_slot);
  for (size_t i = segments_.size(); i-- > 0;) {
    for (Segment::Operand& operand : segments_[i].operands) {
      if (operand.is_imported && add_slot(operand.value)) {
        segments_[i].expiring_slots.push_back(slot_of(*operand.value));
      }
      operand.slot = slot_of(*operand.value);
    }
  }
}

void Program::configure(std::span<const std::unique_ptr<Backend>> backends, GraphContext& context) {
  for (Segment& segment : segments_) {
    for (Stage& stage : segment.stages) {
      const Node& node = *stage.node;
      try {
        for (size_t i = 0; !stage.layer && is_computed_by_run(*node.output()); ++i) {
          if (i == backends.size()) decline({"no backend can run it"});
          stage.layer = backends[i]->configure(node, context);
        }
        for (size_t i = 0; i < node.inputs.size(); ++i) {
          Value* input = node.inputs[i];
          if (!input) continue;
          if (!stage.layer || !stage.layer->has_packed(i)) {
            keep_in_memory(*input);
          } else if (--input->uses == 0) {
            input->info.constant = {};
          }
        }
      } catch (...) {
        rethrow_at(describe(node));
      }
    }
  }
  for (Value* output : graph_.outputs) keep_in_memory(*output);
  for (const auto& value : graph_.values) value->loader = nullptr;
}

}  // namespace twinfer::engine
