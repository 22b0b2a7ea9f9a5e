#include "engine/execute/executor.h"
#include "engine/compile/late_expansion.h"

namespace twinfer::engine {
namespace {

/// A subgraph was optimized for what its node said of its inputs, which a body may not keep to.
void check_subgraph_input(const Datum& datum, const Value& input) {
  const TensorInfo& info = input.info;
  if (!datum && !info.is_optional)
    reject({"its subgraph's input ", Quoted{input.name}, " is an empty optional"});
  const auto may_equal = [](const Dim& dim, int64_t size) { return !never_equal(dim, size); };
  if (!info.shape || std::ranges::equal(*info.shape, datum.view().shape, may_equal)) return;
  reject({"its subgraph's input ", Quoted{input.name}, " has shape ", datum.view().shape,
          ", but must have ", to_text(*info.shape)});
}

}  // namespace

Executor::Executor(const Program& program, const RandomKey& random_key,
                   const std::atomic<bool>* cancelled, Storage* storage)
    : program_(program),
      random_key_(random_key),
      cancelled_(cancelled),
      deadline_(program.context().platform, program.context().options.time_limit_ms),
      storage_(storage),
      workspace_(program.workspaces()),
      arena_(own_arena_.emplace(program.context().arenas)),
      scratch_(own_scratch_.emplace(program.context().scratch)) {
  workspace_->slots.resize(program.slot_count());
}

Executor::Executor(const Program& program, Executor& outer, const Subgraph* subgraph)
    : program_(program),
      random_key_{split_mix(outer.random_key_.seed, outer.compiled_->random_stream),
                  split_mix(outer.random_key_.occasion, outer.turn_++)},
      cancelled_(outer.cancelled_),
      deadline_(outer.deadline_),
      storage_(is(outer.compiled_->node, "If") ? outer.storage_ : nullptr),
      outer_(&outer),
      subgraph_(subgraph),
      workspace_(program.workspaces()),
      arena_(outer.arena_),
      scratch_(outer.scratch_) {
  workspace_->slots.resize(program.slot_count());
}

Executor::~Executor() { release(); }

void Executor::release() {
  inner_.reset();
  control_flow_.reset();
  consumed_.clear();
  workspace_->slots.clear();
  workspace_->wanted.clear();
  produced_.clear();
}

void Executor::feed(size_t input, const Datum& datum) {
  const size_t slot = program_.slot_of(*program_.graph().inputs[input]);
  if (slot != kNone) workspace_->slots[slot] = datum;
}

Datum Executor::output(size_t index) const { return datum_of(*program_.graph().outputs[index]); }

Datum Executor::datum_of(const Value& value) const {
  const size_t slot = program_.slot_of(value);
  return slot == kNone ? value.info.constant : workspace_->slots[slot];
}

Executor::Progress Executor::advance(double pause_at) {
  if (cancelled_ && *cancelled_) fail(ErrorCode::cancelled, {"the request was cancelled"});
  deadline_.check();
  const TimedScope timed(&deadline_);
  if (control_flow_ || inner_) return execute_standalone(pause_at);
  while (!plan_ || next_step_ == plan_->steps.size()) {
    if (next_segment_ == program_.segments().size()) return Progress::ended;
    enter_next_segment();
    if (!plan_ && program_.find_needed(*workspace_)[segment().nodes[0].id])
      return execute_standalone(pause_at);
  }
  execute(plan_->steps[next_step_++]);
  return Progress::stepped;
}

void Executor::enter_next_segment() {
  std::vector<Datum>& slots = workspace_->slots;
  for (size_t i = 0; next_segment_ > 0 && i < segment().operands.size(); ++i) {
    if (segment().operands[i].expires) slots[segment().operands[i].slot] = {};
  }
  produced_.clear();
  plan_.reset();
  const Segment& next = program_.segments()[next_segment_++];
  for (const Segment::Operand& operand : next.operands) {
    if (operand.is_imported && (operand.is_read || operand.decides_shapes))
      slots[operand.slot].bring_to_host(program_.context().allocator);
  }
  if (next.nodes[0].is_standalone()) return;

  plan_ = program_.plan(next_segment_ - 1, *workspace_);
  next_step_ = 0;
  arena_.reserve(plan_->buffer_bytes);
  scratch_.reserve({&plan_->scratch_bytes, 1});
  for (size_t i = 0; i < next.operands.size(); ++i) {
    const Location& location = plan_->locations[i];
    if (next.operands[i].slot != kNone && location.kind == Location::Kind::fixed) {
      slots[next.operands[i].slot] = plan_->fixed[location.index];
    }
  }
}

TensorView Executor::view_of(size_t operand) const {
  if (operand == kNone) return {};
  const auto& [type, shape, kind, index, offset] = plan_->locations[operand];
  switch (kind) {
    case Location::Kind::fixed:
      return {type, shape, plan_->fixed[index].as<std::byte>() + offset};
    case Location::Kind::slot:
      return {type, shape, workspace_->slots[index].tensor.as<std::byte>() + offset};
    case Location::Kind::pool:
      return {type, shape, arena_.buffer(index) + offset};
    default:
      return {type, shape};
  }
}

size_t Executor::outermost_output(size_t slot) const {
  const std::vector<Value*>& outputs = program_.graph().outputs;
  for (size_t i = 0; i < outputs.size() && slot != kNone; ++i) {
    if (program_.slot_of(*outputs[i]) != slot) continue;
    if (!outer_) return i;
    return outer_->outermost_output(outer_->program_.slot_of(*outer_->compiled_->node->outputs[i]));
  }
  return kNone;
}

std::optional<Executor::DeadInput> Executor::dead_input(const Value* value,
                                                        const Node& reader) const {
  const std::vector<Value*>& inputs = program_.graph().inputs;
  const auto index = static_cast<size_t>(std::ranges::find(inputs, value) - inputs.begin());
  if (index == inputs.size()) return std::nullopt;
  if (!outer_) return DeadInput{index, 1, reader};

  // A branch has no inputs but those that it captures.
  const CompiledNode& branching = *outer_->compiled_;
  const size_t place = branching.inputs[subgraph_->first_capture + index];
  const Segment::Operand& captured = outer_->segment().operands[place];
  if (!captured.expires) return std::nullopt;
  std::optional<DeadInput> dead = outer_->dead_input(captured.value, reader);
  // This run's slot, and the operands of the If.
  if (dead) dead->references += 1 + std::ranges::count(branching.inputs, place);
  return dead;
}

Tensor Executor::make_output(const Step& step, const Location& location) const {
  if (const size_t output = storage_ ? outermost_output(location.index) : kNone; output != kNone) {
    const Node& node = *step.compiled->node;
    Tensor provided =
        storage_->provide(output, {location.type, location.shape},
                          step.may_reuse_input ? dead_input(node.inputs[0], node) : std::nullopt);
    if (provided) return provided;
  }
  return {*program_.context().temporaries, location.type, location.shape};
}

void Executor::execute(const Step& step) {
  compiled_ = step.compiled;
  const size_t inputs = compiled_->inputs.size();
  std::vector<TensorView>& views = workspace_->views;
  views.clear();
  for (const size_t input : compiled_->inputs) views.push_back(view_of(input));
  try {
    bool has_elements = false;
    for (const size_t output : compiled_->outputs) {
      const Location& location = plan_->locations[output];
      // The slot is filled already if it holds a cache that this step updates.
      if (location.kind == Location::Kind::slot && !workspace_->slots[location.index]) {
        workspace_->slots[location.index] = make_output(step, location);
      }
      has_elements |= views.emplace_back(view_of(output)).size() > 0;
    }
    if (!has_elements) return;
    const Operands operands{
        std::span(views).first(inputs),
        std::span(views).subspan(inputs),
        {split_mix(random_key_.seed, compiled_->random_stream), random_key_.occasion}};
    if (storage_ && is(compiled_->node, "TensorScatter")) {
      storage_->will_overwrite(*compiled_->node, operands);
    }
    compiled_->layer->run(operands, scratch_.buffer(0) + step.scratch_offset);
  } catch (...) {
    rethrow_in_run(*compiled_->node, std::span(views).first(inputs));
  }
}

Executor::Progress Executor::execute_standalone(double pause_at) {
  compiled_ = &segment().nodes[0];
  const Node& node = *compiled_->node;
  try {
    if (!control_flow_ && !inner_) begin_standalone();
    while (inner_ || begin_turn()) {
      const Progress progress = inner_->advance(pause_at);
      if (progress != Progress::ended) return progress;
      end_inner();
      // A loop's body may have no step.
      if (pause_at < kNever && control_flow_) return Progress::paused;
    }
    for (size_t i = 0; i < produced_.size(); ++i) {
      const Value& output = *node.outputs[i];
      if (!produced_[i] && !output.info.is_optional && output.uses > 0)
        reject({"output ", i, " is an empty optional"});
      if (const size_t slot = program_.slot_of(output); slot != kNone)
        workspace_->slots[slot] = produced_[i];
    }
  } catch (...) {
    std::vector<TensorView> views;
    views.reserve(consumed_.size());
    for (const Datum& input : consumed_) views.push_back(input.view());
    rethrow_in_run(node, views);
  }
  consumed_.clear();
  return Progress::stepped;
}

void Executor::begin_standalone() {
  const Node& node = *compiled_->node;
  for (const Value* input : node.inputs) consumed_.push_back(input ? datum_of(*input) : Datum());
  produced_.resize(node.outputs.size());
  turn_ = 0;
  if (!compiled_->late_expansion) {
    return compiled_->layer->produce({node, node.attributes, *program_.context().temporaries,
                                      consumed_, produced_, control_flow_});
  }
  begin_inner(compiled_->late_expansion->program_for(consumed_), nullptr);
  for (size_t i = 0, fed = 0; i < consumed_.size(); ++i) {
    if (node.inputs[i] && !node.inputs[i]->info.constant) inner_->feed(fed++, consumed_[i]);
  }
}

bool Executor::begin_turn() {
  const Subgraph* subgraph = control_flow_ ? control_flow_->next() : nullptr;
  if (!subgraph) {
    control_flow_.reset();
    return false;
  }
  const Node& node = *compiled_->node;
  begin_inner(*compiled_->subprograms[static_cast<size_t>(subgraph - node.subgraphs.data())],
              subgraph);
  const std::vector<Datum>& inputs = control_flow_->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_subgraph_input(inputs[i], *subgraph->graph->inputs[i]);
    inner_->feed(i, inputs[i]);
  }
  for (size_t i = 0; i < subgraph->captures; ++i) {
    const size_t input = subgraph->first_capture + i;
    if (node.inputs[input]) inner_->feed(inputs.size() + i, consumed_[input]);
  }
  return true;
}

void Executor::begin_inner(const Program& program, const Subgraph* subgraph) {
  // NOLINTNEXTLINE(modernize-make-unique): the constructor is private.
  inner_.reset(new Executor(program, *this, subgraph));
  for (size_t i = 0; i < program.graph().outputs.size(); ++i) inner_->want(i);
}

void Executor::end_inner() {
  std::vector<Datum> results(inner_->program_.graph().outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = inner_->output(i);
    if (!is(compiled_->node, "If")) results[i].bring_to_host(program_.context().allocator);
  }
  inner_.reset();
  if (control_flow_) return control_flow_->take(results);
  for (size_t i = 0, taken = 0; i < produced_.size(); ++i) {
    if (compiled_->node->outputs[i]->uses > 0) produced_[i] = results[taken++];
  }
}

const Executor& Executor::innermost() const { return inner_ ? inner_->innermost() : *this; }

ShapeView Executor::step_shape() const {
  if (inner_) return inner_->step_shape();
  return plan_ ? view_of(compiled_->outputs[0]).shape : produced_[0].view().shape;
}

std::vector<Datum> Executor::copy_step_outputs() const {
  if (inner_) return inner_->copy_step_outputs();
  Allocator& allocator = program_.context().allocator;
  std::vector<Datum> copies = produced_;
  copies.resize(compiled_->outputs.size());
  for (size_t i = 0; i < copies.size(); ++i) {
    copies[i].bring_to_host(allocator);
    const TensorView view = plan_ ? view_of(compiled_->outputs[i]) : copies[i].view();
    if (view) copies[i].tensor = converted(allocator, view, view.type);
  }
  return copies;
}

}  // namespace twinfer::engine
