#include "engine/compile/program.h"

#include <cstring>
#include "engine/compile/late_expansion.h"
#include "engine/graph/unique_names.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {
namespace {

/// The memory planners take time quadratic in a segment's nodes. This bound keeps planning linear
/// in the size of the graph.
constexpr size_t kMostNodesInSegment = 2048;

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
      CompiledNode compiled = configure(*node, is_planned[node->output()->id] != 0, backends);
      const auto draws = [](const auto& inner) { return inner && inner->is_random(); };
      if (node->op->has(Operator::kRandom) || std::ranges::any_of(compiled.subprograms, draws)) {
        is_random_ = true;
        // The node's random stream comes from its name, which the passes keep, and not from its
        // position, which they change.
        for (const char letter : random_names.claim(node->name))
          compiled.random_stream = split_mix(compiled.random_stream, static_cast<uint8_t>(letter));
      }
      has_caches_ |= compiled.layer && compiled.layer->extends_caches();
      for (const auto& inner : compiled.subprograms) has_caches_ |= inner && inner->has_caches();
      append(std::move(compiled), places);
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

CompiledNode Program::configure(const Node& node, bool is_planned,
                                std::span<const ActiveBackend> backends) {
  CompiledNode compiled{&node, node.output()->id, nullptr, "planner"};
  const auto lacks_rank = [](const Value* input) { return input && !input->info.shape; };
  if (node.op->expand && !node.op->run && !is(&node, attention::kName) &&
      std::ranges::any_of(node.inputs, lacks_rank)) {
    auto late = std::make_unique<LateExpansion>(node, backends, context_);
    compiled.late_expansion = late.get();
    compiled.layer = std::move(late);
    compiled.backend = backends[0].backend->name();
  }
  for (size_t i = 0; !is_planned && !compiled.layer; ++i) {
    if (i == backends.size()) decline({"no backend can run it; ", compiled.refusals.back()});
    Offer offer = backends[i].context->configure(node);
    compiled.layer = std::move(offer.layer);
    compiled.backend = backends[i].backend->name();
    if (!compiled.layer)
      compiled.refusals.push_back(compose({compiled.backend, ": ", offer.reason}));
  }
  for (const Subgraph& subgraph : node.subgraphs) {
    compiled.subprograms.push_back(
        subgraph.graph ? std::make_shared<const Program>(subgraph.graph, backends, context_)
                       : nullptr);
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Value* input = node.inputs[i];
    if (!input) continue;
    if (!compiled.layer || !compiled.layer->has_packed(i)) {
      keep_in_memory(*input);
    } else if (input->is_constant() && --input->uses == 0) {
      input->info.constant = {};
      input->loader = nullptr;
    }
  }
  return compiled;
}

void Program::keep_in_memory(Value& value) {
  if (!value.is_constant() || value.is_kept) return;
  value.info.constant = context_.keep_weight(value.read());
  value.is_kept = true;
}

/// `places` gives, by value id, the index of a value among the operands of the last segment that
/// used it.
void Program::append(CompiledNode compiled, std::vector<size_t>& places) {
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
           .is_computed = !is_input && compiled.layer,
           .decides_shapes = decides_shapes_[value->id] != 0});
    }
    return places[value->id];
  };

  const Node& node = *compiled.node;
  bool starts_segment = segments_.empty() || compiled.is_standalone() ||
                        segments_.back().nodes.back().is_standalone() ||
                        segments_.back().nodes.size() == kMostNodesInSegment;
  for (size_t i = 0; i < node.inputs.size() && !starts_segment; ++i) {
    const auto* operand =
        node.inputs[i] && node.op->is_shape_operand(i) ? find(node.inputs[i]) : nullptr;
    starts_segment = operand && operand->is_computed;
  }
  if (starts_segment) segments_.emplace_back();
  const bool reads = !node.op->has(Operator::kShapeOnly) &&
                     !(compiled.layer && compiled.layer->mode() == Layer::Mode::on_device);
  for (const Value* input : node.inputs) {
    // A branch takes what it captures as it is.
    const bool is_passed_on = is(&node, "If") && !compiled.inputs.empty();
    const size_t at = compiled.inputs.emplace_back(place(input, true));
    if (input) segments_.back().operands[at].is_read |= reads && !is_passed_on;
  }
  for (const Value* output : node.outputs) compiled.outputs.push_back(place(output, false));
  segments_.back().nodes.push_back(std::move(compiled));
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
    latest = std::make_shared<const Plan>(make_plan(
        segments_[segment], workspace.slots, needed, context_,
        segment < largest_plans_.size() ? largest_plans_[segment].get() : nullptr, latest.get()));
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
    if (segment.nodes[0].is_standalone() || std::ranges::any_of(segment.operands, needs_data))
      return;
    const Plan& plan = *largest_plans_.emplace_back(
        std::make_shared<const Plan>(make_plan(segment, slots, all, context_, nullptr, nullptr)));
    arena.reserve(plan.buffer_bytes);
    scratch.reserve({&plan.scratch_bytes, 1});
    for (size_t i = 0; i < segment.operands.size(); ++i) {
      const Location& location = plan.locations[i];
      if (segment.operands[i].slot == kNone) continue;
      slots[segment.operands[i].slot] = location.kind == Location::Kind::fixed
                                            ? plan.fixed[location.index]
                                            : Tensor(Buffer(), location.type, location.shape);
    }
  }
}

}  // namespace twinfer::engine
