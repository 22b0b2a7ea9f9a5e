#include "engine/runtime/plan.h"

#include "engine/memory/offset_planner.h"

namespace twinfer::engine {
namespace {

using Kind = Placement::Kind;

class Planner {
 public:
  Planner(const Segment& segment, std::span<const Tensor> slots, Allocator& allocator)
      : segment_(segment), allocator_(allocator), infos_(segment.operands.size()) {
    plan_.placements.resize(infos_.size());
    for (size_t i = 0; i < infos_.size(); ++i) {
      const Segment::Operand& operand = segment.operands[i];
      if (operand.is_imported) {
        const Tensor& tensor = slots[operand.slot];
        settle(i, operand.decides_shapes ? TensorInfo(tensor)
                                         : TensorInfo(tensor.type(), tensor.shape()));
        locate(i, Kind::slot, operand.slot);
      } else if (const TensorInfo& info = operand.value->info; info.constant) {
        fix(i, info.constant);
      } else if (!operand.value->producer) {
        settle(i, info);  // A weight that its layers have packed.
      }
    }
  }

  void add(const Stage& stage) {
    const Node& node = *stage.node;
    std::vector<const TensorInfo*> inputs;
    for (const size_t input : stage.inputs)
      inputs.push_back(input == kNone ? nullptr : &infos_[input]);
    const std::vector<TensorInfo> outputs = infer(node, inputs);
    if (!stage.layer) return compute_now(stage, inputs, outputs);

    for (size_t i = 0; i < outputs.size(); ++i) settle(stage.outputs[i], outputs[i]);
    if (node.op->has(Operator::kView) && segment_.operands[stage.outputs[0]].slot == kNone) {
      const Placement& source = plan_.placements[stage.inputs[0]];
      return locate(stage.outputs[0], source.kind, source.place);
    }
    add_step(stage);
  }

  Plan finish() {
    plan_.arena_bytes = assign_offsets(blocks_);
    for (Placement& placement : plan_.placements) {
      if (placement.kind == Kind::arena) placement.place = blocks_[placement.place].offset;
    }
    return std::move(plan_);
  }

 private:
  void settle(size_t operand, const TensorInfo& info) {
    infos_[operand] = info;
    plan_.placements[operand] = {info.type, settled_shape(info)};
  }

  void locate(size_t operand, Kind kind, size_t place) {
    plan_.placements[operand].kind = kind;
    plan_.placements[operand].place = place;
  }

  void fix(size_t operand, const Tensor& tensor) {
    settle(operand, TensorInfo(tensor));
    locate(operand, Kind::fixed, plan_.fixed.size());
    plan_.fixed.push_back(tensor);
  }

  void compute_now(const Stage& stage, std::span<const TensorInfo* const> inputs,
                   std::span<const TensorInfo> outputs) {
    if (const Tensor inferred = inferred_tensor(outputs[0], allocator_)) {
      return fix(stage.outputs[0], inferred);
    }
    std::vector<Tensor> tensors;
    for (const TensorInfo* input : inputs) tensors.push_back(input ? input->constant : Tensor());
    tensors = evaluate(*stage.node, tensors, outputs, allocator_);
    for (size_t i = 0; i < tensors.size(); ++i) fix(stage.outputs[i], tensors[i]);
  }

  void add_step(const Stage& stage) {
    const size_t step = plan_.steps.size();
    plan_.steps.push_back(&stage);
    std::vector<TensorView> views;
    for (const size_t input : stage.inputs) {
      views.emplace_back();
      if (input == kNone) continue;
      const Placement& placement = plan_.placements[input];
      views.back() = {placement.type, placement.shape};
      // Until `finish`, a place in the arena is an index into the blocks.
      if (placement.kind == Kind::arena) blocks_[placement.place].last_step = step;
    }
    bool has_elements = false;
    for (const size_t output : stage.outputs) {
      const Placement& placement = plan_.placements[output];
      const size_t bytes = checked_byte_size(placement.type, placement.shape);
      has_elements |= bytes > 0;
      views.push_back({placement.type, placement.shape});
      if (const size_t slot = segment_.operands[output].slot; slot != kNone) {
        locate(output, Kind::slot, slot);
      } else {
        locate(output, Kind::arena, blocks_.size());
        blocks_.push_back({bytes, step, step});
      }
    }
    if (!has_elements) return;
    const Operands operands{std::span(views).first(stage.inputs.size()),
                            std::span(views).last(stage.outputs.size())};
    plan_.scratch_bytes = std::max(plan_.scratch_bytes, stage.layer->scratch_bytes(operands));
  }

  const Segment& segment_;
  Allocator& allocator_;
  std::vector<TensorInfo> infos_;
  std::vector<Block> blocks_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Segment& segment, std::span<const Tensor> slots,
               std::span<const uint8_t> needed, Allocator& allocator) {
  Planner planner(segment, slots, allocator);
  for (const Stage& stage : segment.stages) {
    try {
      if (needed[stage.node->output()->id]) planner.add(stage);
    } catch (...) {
      rethrow_in_run(*stage.node);
    }
  }
  return planner.finish();
}

void rethrow_in_run(const Node& node) {
  try {
    rethrow_at(describe(node));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_model) throw;
    fail(ErrorCode::invalid_input, {error.what()});
  }
}

}  // namespace twinfer::engine
