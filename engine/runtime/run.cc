#include "engine/runtime/run.h"

#include <cstring>
#include <utility>

namespace twinfer::engine {

Run::Run(const Program& program, GraphContext& context, PlanCache& plans,
         const PlaceholderBindings& bindings, std::vector<size_t> wanted)
    : program_(program),
      context_(context),
      plans_(plans),
      wanted_(std::move(wanted)),
      slots_(program.slot_count()),
      arena_lease_(context.arenas),
      scratch_lease_(context.scratch) {
  const std::vector<Value*>& inputs = program.graph().inputs;
  for (size_t i = 0; i < inputs.size(); ++i)
    slots_[program.slot_of(*inputs[i])] = bindings.input(i);
}

bool Run::advance() {
  while (!plan_ || next_step_ == plan_->steps.size()) {
    if (next_segment_ == program_.segments().size()) return false;
    enter_next_segment();
  }
  const Stage& stage = *plan_->steps[next_step_++];
  try {
    execute(stage);
  } catch (...) {
    rethrow_in_run(*stage.node);
  }
  return true;
}

void Run::enter_next_segment() {
  if (next_segment_ > 0) {
    for (const size_t slot : program_.segments()[next_segment_ - 1].expiring_slots)
      slots_[slot] = {};
  }
  const Segment& segment = program_.segments()[next_segment_];
  plan_ = plans_.find_or_make(next_segment_++, key_of(segment), [&] {
    if (needed_.empty()) find_needed_values();
    return make_plan(segment, slots_, needed_, context_.allocator);
  });
  next_step_ = 0;
  arena_ = arena_lease_.reserve(plan_->arena_bytes);
  scratch_ = scratch_lease_.reserve(plan_->scratch_bytes);
  for (size_t i = 0; i < segment.operands.size(); ++i) {
    const Placement& placement = plan_->placements[i];
    if (const size_t slot = segment.operands[i].slot;
        slot != kNone && placement.kind == Placement::Kind::fixed) {
      slots_[slot] = plan_->fixed[placement.place];
    }
  }
}

PlanCache::Key Run::key_of(const Segment& segment) const {
  PlanCache::Key key;
  const auto append = [&](std::span<const std::byte> bytes) {
    const size_t start = key.size();
    key.resize(start + 1 + ceil_div(bytes.size(), sizeof(int64_t)));
    key[start] = std::ssize(bytes);
    if (!bytes.empty()) std::memcpy(&key[start + 1], bytes.data(), bytes.size());
  };
  append(std::as_bytes(std::span(wanted_)));
  for (const Segment::Operand& operand : segment.operands) {
    if (!operand.is_imported || !slots_[operand.slot]) continue;
    const TensorView tensor = slots_[operand.slot].view();
    append(std::as_bytes(tensor.shape));
    if (operand.decides_shapes) append(tensor.bytes());
  }
  return key;
}

void Run::find_needed_values() {
  const Graph& graph = program_.graph();
  needed_.resize(graph.values.size());
  // A node is needed if its first output is marked.
  const auto mark = [&](const Value* value) {
    if (value && value->producer) needed_[value->producer->output()->id] = true;
  };
  for (const size_t output : wanted_) mark(graph.outputs[output]);
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    if (needed_[graph.nodes[i]->output()->id]) std::ranges::for_each(graph.nodes[i]->inputs, mark);
  }
}

TensorView Run::view_of(size_t operand) const {
  if (operand == kNone) return {};
  const auto& [type, shape, kind, place] = plan_->placements[operand];
  switch (kind) {
    case Placement::Kind::fixed:
      return {type, shape, plan_->fixed[place].as<std::byte>()};
    case Placement::Kind::slot:
      return {type, shape, slots_[place].as<std::byte>()};
    case Placement::Kind::arena:
      return {type, shape, arena_ + place};
    default:
      return {type, shape};
  }
}

void Run::execute(const Stage& stage) {
  views_.clear();
  for (const size_t input : stage.inputs) views_.push_back(view_of(input));
  bool has_elements = false;
  for (const size_t output : stage.outputs) {
    const Placement& placement = plan_->placements[output];
    if (placement.kind == Placement::Kind::slot) {
      slots_[placement.place] = Tensor(context_.allocator, placement.type, placement.shape);
    }
    has_elements |= views_.emplace_back(view_of(output)).size() > 0;
  }
  if (!has_elements) return;
  stage.layer->run({std::span(views_).first(stage.inputs.size()), step_outputs()}, scratch_);
}

std::vector<Tensor> Run::take_outputs() {
  const std::vector<Value*>& values = program_.graph().outputs;
  std::vector<Tensor> outputs(values.size());
  std::vector<uint8_t> is_taken(slots_.size());
  for (const size_t index : wanted_) {
    const Value& value = *values[index];
    const size_t slot = program_.slot_of(value);
    const Tensor& tensor = slot == kNone ? value.info.constant : slots_[slot];
    const bool is_ours = program_.is_computed_by_run(value) && !std::exchange(is_taken[slot], true);
    outputs[index] = is_ours ? tensor : converted(context_.allocator, tensor.view(), tensor.type());
    canonicalize_nans(outputs[index].view());
  }
  return outputs;
}

}  // namespace twinfer::engine
