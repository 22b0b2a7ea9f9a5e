#include "engine/runtime/program.h"

#include <cstring>
#include "engine/graph/unique_names.h"
#include "engine/ops/fused.h"
#include "engine/runtime/late_expansion.h"

namespace twinfer::engine {
namespace {

/// Keeps the memory planners' square small, so that planning time grows evenly with a graph.
constexpr size_t kMostStagesInSegment = 2048;

}  // namespace

Program::Program(std::shared_ptr<Graph> graph, std::span<const ActiveBackend> backends,
                 GraphContext& context)
    : graph_(std::move(graph)),
      context_(context),
      slots_(graph_->values.size(), kNone),
      decides_shapes_(graph_->values.size()),
      is_fed_(graph_->values.size()) {
  for (const Value* input : graph_->inputs) is_fed_[input->id] = !input->is_constant();
  const std::vector<uint8_t> is_planned = find_shape_arithmetic();
  std::vector<size_t> places(graph_->values.size());
  UniqueNames random_names;
  for (const auto& node : graph_->nodes) {
    try {
      Stage stage = configure(*node, is_planned[node->output()->id] != 0, backends);
      const auto draws = [](const auto& inner) { return inner && inner->is_random(); };
      if (node->op->has(Operator::kRandom) || std::ranges::any_of(stage.subprograms, draws)) {
        is_random_ = true;
        // A name, unlike a place in the graph, is the same after any passes.
        for (const char letter : random_names.claim(node->name))
          stage.random_stream = split_mix(stage.random_stream, static_cast<uint8_t>(letter));
      }
      append(std::move(stage), places);
    } catch (...) {
      rethrow_at(describe(*node));
    }
  }
  for (Value* output : graph_->outputs) keep_in_memory(*output);
  assign_slots();
  for (const auto& value : graph_->values) value->loader = nullptr;
}

std::vector<uint8_t> Program::find_shape_arithmetic() {
  std::vector<uint8_t> follows_from_shapes(graph_->values.size());
  const auto is_known = [&](const Value* value) {
    return !value || value->is_constant() || follows_from_shapes[value->id];
  };
  for (const auto& node : graph_->nodes) {
    const bool follows = node->op->has(Operator::kShapeOnly) ||
                         (node->op->run && !node->op->has(Operator::kRandom) &&
                          std::ranges::all_of(node->inputs, is_known));
    for (const Value* output : node->outputs) follows_from_shapes[output->id] = follows;
  }

  // A mask made from shapes may be large, so planning computes only what shapes need.
  std::vector<uint8_t> is_planned(graph_->values.size());
  for (size_t i = graph_->nodes.size(); i-- > 0;) {
    const Node& node = *graph_->nodes[i];
    const bool reads_shape = node.op->has(Operator::kShapeOnly);
    const bool is_needed = std::ranges::any_of(node.outputs, [&](const Value* output) {
      return follows_from_shapes[output->id] && decides_shapes_[output->id];
    });
    is_planned[node.output()->id] = reads_shape || is_needed;
    for (size_t input = 0; input < node.inputs.size() && !reads_shape; ++input) {
      if (node.inputs[input] && (is_needed || node.op->is_shape_operand(input))) {
        decides_shapes_[node.inputs[input]->id] = true;
      }
    }
  }
  return is_planned;
}

Stage Program::configure(const Node& node, bool is_planned,
                         std::span<const ActiveBackend> backends) {
  Stage stage{&node, node.output()->id, nullptr, "planner"};
  const auto lacks_rank = [](const Value* input) { return input && !input->info.shape; };
  if (node.op->expand && !node.op->run && !is(&node, attention::kName) &&
      std::ranges::any_of(node.inputs, lacks_rank)) {
    auto late = std::make_unique<LateExpansion>(node, backends, context_);
    stage.late_expansion = late.get();
    stage.layer = std::move(late);
    stage.backend = backends[0].backend->name();
  }
  for (size_t i = 0; !is_planned && !stage.layer; ++i) {
    if (i == backends.size()) decline({"no backend can run it; ", stage.refusals.back()});
    Offer offer = backends[i].context->configure(node);
    stage.layer = std::move(offer.layer);
    stage.backend = backends[i].backend->name();
    if (!stage.layer) stage.refusals.push_back(compose({stage.backend, ": ", offer.reason}));
  }
  for (const Subgraph& subgraph : node.subgraphs) {
    stage.subprograms.push_back(
        subgraph.graph ? std::make_shared<const Program>(subgraph.graph, backends, context_)
                       : nullptr);
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Value* input = node.inputs[i];
    if (!input) continue;
    if (!stage.layer || !stage.layer->has_packed(i)) {
      keep_in_memory(*input);
    } else if (input->is_constant() && --input->uses == 0) {
      input->info.constant = {};
      input->loader = nullptr;
    }
  }
  return stage;
}

void Program::keep_in_memory(Value& value) {
  if (!value.is_constant() || value.is_kept) return;
  value.info.constant = context_.keep_weight(value.read());
  value.is_kept = true;
}

/// `places` has each value's place among the operands of the last segment that had it.
void Program::append(Stage stage, std::vector<size_t>& places) {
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
          {.value = value,
           .is_imported = is_input && (value->producer || is_fed_[value->id]),
           .is_computed = !is_input && stage.layer,
           .decides_shapes = decides_shapes_[value->id] != 0});
    }
    return places[value->id];
  };

  const Node& node = *stage.node;
  bool starts_segment = segments_.empty() || stage.is_standalone() ||
                        segments_.back().stages.back().is_standalone() ||
                        segments_.back().stages.size() == kMostStagesInSegment;
  for (size_t i = 0; i < node.inputs.size() && !starts_segment; ++i) {
    const auto* operand =
        node.inputs[i] && node.op->is_shape_operand(i) ? find(node.inputs[i]) : nullptr;
    starts_segment = operand && operand->is_computed;
  }
  if (starts_segment) segments_.emplace_back();
  for (const Value* input : node.inputs) stage.inputs.push_back(place(input, true));
  for (const Value* output : node.outputs) stage.outputs.push_back(place(output, false));
  segments_.back().stages.push_back(std::move(stage));
}

void Program::assign_slots() {
  const auto add_slot = [&](const Value* value) {
    if (value->is_constant() || slots_[value->id] != kNone) return false;
    slots_[value->id] = slot_count_++;
    return true;
  };
  std::ranges::for_each(graph_->outputs, add_slot);
  for (size_t i = segments_.size(); i-- > 0;) {
    for (Segment::Operand& operand : segments_[i].operands) {
      operand.expires = operand.is_imported && add_slot(operand.value);
      operand.slot = slot_of(*operand.value);
    }
  }
}

std::span<const uint8_t> Program::find_needed(Workspace& workspace) const {
  if (!workspace.needed.empty() && workspace.needed_for == workspace.wanted)
    return workspace.needed;
  std::vector<uint8_t> needed(graph_->values.size());
  const auto mark = [&](const Value* value) {
    if (value && value->producer) needed[value->producer->output()->id] = true;
  };
  for (const size_t output : workspace.wanted) mark(graph_->outputs[output]);
  for (size_t i = graph_->nodes.size(); i-- > 0;) {
    if (needed[graph_->nodes[i]->output()->id])
      std::ranges::for_each(graph_->nodes[i]->inputs, mark);
  }
  workspace.latest_plans.assign(segments_.size(), nullptr);
  workspace.needed_for = workspace.wanted;
  return workspace.needed = std::move(needed);
}

std::shared_ptr<const Plan> Program::plan(size_t segment, Workspace& workspace) const {
  PlanCache::Key& key = workspace.key;
  const auto append = [&](std::span<const std::byte> bytes) {
    const size_t start = key.size();
    key.resize(start + 1 + ceil_div(bytes.size(), sizeof(int64_t)));
    key[start] = std::ssize(bytes);
    if (!bytes.empty()) std::memcpy(&key[start + 1], bytes.data(), bytes.size());
  };
  key.clear();
  append(std::as_bytes(std::span(workspace.wanted)));
  for (const Segment::Operand& operand : segments_[segment].operands) {
    if (!operand.is_imported) continue;
    const TensorView tensor = workspace.slots[operand.slot].view();
    append(std::as_bytes(tensor.shape));
    if (operand.decides_shapes && tensor) append(tensor.bytes());
  }
  return plans_.find_or_make(segment, key, [&] {
    const double start = context_.platform.milliseconds();
    const std::span<const uint8_t> needed = find_needed(workspace);
    std::shared_ptr<const Plan>& latest = workspace.latest_plans[segment];
    latest = std::make_shared<const Plan>(
        make_plan(segments_[segment], workspace.slots, needed, context_,
                  segment < ceilings_.size() ? ceilings_[segment].get() : nullptr, latest.get()));
    context_.note_planning(context_.platform.milliseconds() - start);
    return latest;
  });
}

void Program::reserve(std::span<const Shape> input_shapes) {
  // These have shapes, but no elements.
  std::vector<Datum> slots(slot_count_);
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const Value& input = *graph_->inputs[i];
    if (slot_of(input) != kNone)
      slots[slot_of(input)] = Tensor(Buffer(), input.info.type, input_shapes[i]);
  }
  const std::vector<uint8_t> all(graph_->values.size(), 1);
  PoolManager::Lease arena(context_.arenas);
  PoolManager::Lease scratch(context_.scratch);
  for (const Segment& segment : segments_) {
    const auto needs_data = [&](const Segment::Operand& operand) {
      return operand.is_imported && operand.decides_shapes && !slots[operand.slot];
    };
    if (segment.stages[0].is_standalone() || std::ranges::any_of(segment.operands, needs_data))
      return;
    const Plan& plan = *ceilings_.emplace_back(
        std::make_shared<const Plan>(make_plan(segment, slots, all, context_, nullptr, nullptr)));
    arena.reserve(plan.buffer_bytes);
    scratch.reserve({&plan.scratch_bytes, 1});
    for (size_t i = 0; i < segment.operands.size(); ++i) {
      const Placement& placement = plan.placements[i];
      if (segment.operands[i].slot == kNone) continue;
      slots[segment.operands[i].slot] = placement.kind == Placement::Kind::fixed
                                            ? plan.fixed[placement.index]
                                            : Tensor(Buffer(), placement.type, placement.shape);
    }
  }
}

}  // namespace twinfer::engine
