#include "engine/runtime/plan.h"

#include "engine/memory/blob_planner.h"
#include "engine/memory/block_sharing.h"
#include "engine/memory/offset_planner.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

using Kind = Placement::Kind;

bool fits_within(const Block& block, const Block& larger) {
  return block.bytes <= larger.bytes && block.first_step == larger.first_step &&
         block.last_step == larger.last_step;
}

/// Until `finish`, a placement in the pool names a block, and not yet a buffer.
class Planner {
 public:
  Planner(const Segment& segment, std::span<const Datum> slots, GraphContext& context,
          const Plan* previous)
      : segment_(segment),
        slots_(slots),
        context_(context),
        has_changed_(segment.operands.size(), previous ? 0 : 1),
        reads_(has_changed_.size()),
        updated_slots_(has_changed_.size(), kNone),
        is_first_(!previous) {
    constexpr size_t kBytesPerOperand = sizeof(Placement) + sizeof(Step) + sizeof(Block);
    plan_.counted =
        std::make_unique<CountedBytes>(context.allocator, has_changed_.size() * kBytesPerOperand);
    if (previous) {
      plan_.placements = previous->placements;
      plan_.fixed = previous->fixed;
    }
    plan_.placements.resize(has_changed_.size());
    for (size_t i = 0; i < has_changed_.size(); ++i) {
      const Segment::Operand& operand = segment.operands[i];
      if (operand.is_imported) {
        const TensorView view = slots[operand.slot].view();
        settle(i, view.type, view.shape);
        locate(i, Kind::slot, operand.slot);
        if (operand.decides_shapes) has_changed_[i] = 1;
      } else if (previous) {
        continue;
      } else if (const TensorInfo& info = operand.value->info; info.constant) {
        fix(i, info.constant);
      } else if (!operand.value->producer) {
        settle(i, info.type, settled_shape(info));  // A weight that its layers have packed.
      }
    }
  }

  void count_reads(const Stage& stage) {
    for (const size_t input : stage.inputs) {
      if (stage.layer && input != kNone) ++reads_[input];
    }
    if (stage.layer && is(stage.node, "TensorScatter")) {
      updated_slots_[stage.inputs[0]] = segment_.operands[stage.outputs[0]].slot;
    }
  }

  void add(const Stage& stage) {
    const auto has_changed = [&](size_t input) { return input != kNone && has_changed_[input]; };
    const bool is_stale = is_first_ || std::ranges::any_of(stage.inputs, has_changed);
    if (!is_stale && !stage.layer) return;
    views_.clear();
    for (const size_t input : stage.inputs) {
      views_.push_back(input == kNone ? TensorView() : view_of(input));
    }
    try {
      if (is_stale) apply_rules(stage);
      if (!stage.layer) return;
      for (const size_t output : stage.outputs) views_.push_back(view_of(output));
      if (!context_.config.share_tensors || !make_views(stage)) add_step(stage);
    } catch (...) {
      rethrow_in_run(*stage.node, std::span(views_).first(stage.inputs.size()));
    }
  }

  Plan finish(const Plan* ceiling) {
    std::vector<Block>& blocks = plan_.blocks = sharing_.finish();
    context_.note_live_bytes(peak_live_bytes(blocks));
    for (size_t i = 0; i < blocks.size() && !context_.config.share_tensors; ++i) {
      blocks[i].last_step = plan_.steps.size();
    }
    if (ceiling && std::ranges::equal(blocks, ceiling->blocks, fits_within)) {
      blocks = ceiling->blocks;
      plan_.buffer_bytes = ceiling->buffer_bytes;
    } else if (context_.config.planner == MemoryPlanner::blob) {
      plan_.buffer_bytes = assign_blobs(blocks);
    } else {
      plan_.buffer_bytes = {assign_offsets(blocks)};
    }
    for (Placement& placement : plan_.placements) {
      if (placement.kind != Kind::pool) continue;
      const BlockSharing::Place place = sharing_.resolve({placement.index, placement.offset});
      const Block& block = blocks[sharing_.index_of(place)];
      placement.index = block.buffer;
      placement.offset = block.offset + place.offset;
    }
    return std::move(plan_);
  }

 private:
  /// Null unless planning knows the elements.
  [[nodiscard]] const Tensor* known(size_t operand) const {
    const Segment::Operand& held = segment_.operands[operand];
    const Placement& placement = plan_.placements[operand];
    if (held.is_imported) return held.decides_shapes ? &slots_[held.slot].tensor : nullptr;
    return placement.kind == Kind::fixed && !held.is_computed ? &plan_.fixed[placement.index]
                                                              : nullptr;
  }
  [[nodiscard]] TensorView view_of(size_t operand) const {
    const Placement& placement = plan_.placements[operand];
    const Tensor* tensor = known(operand);
    return {placement.type, placement.shape, tensor ? tensor->as<std::byte>() : nullptr};
  }
  [[nodiscard]] size_t bytes_of(size_t operand) const {
    const Placement& placement = plan_.placements[operand];
    return byte_size(placement.type, element_count(placement.shape));
  }
  [[nodiscard]] bool is_pooled(size_t operand) const {
    return operand != kNone && plan_.placements[operand].kind == Kind::pool;
  }
  [[nodiscard]] BlockSharing::Place place_of(size_t operand) {
    return sharing_.resolve({plan_.placements[operand].index, plan_.placements[operand].offset});
  }
  [[nodiscard]] Operands operands_of(const Stage& stage) const {
    return {std::span(views_).first(stage.inputs.size()),
            std::span(views_).last(stage.outputs.size())};
  }

  void settle(size_t operand, ElementType type, const Shape& shape) {
    Placement& placement = plan_.placements[operand];
    if (placement.type != type || placement.shape != shape) has_changed_[operand] = 1;
    placement.type = type;
    placement.shape = shape;
  }

  void locate(size_t operand, Kind kind, size_t index, size_t offset = 0) {
    Placement& placement = plan_.placements[operand];
    placement.kind = kind;
    placement.index = index;
    placement.offset = offset;
    if (kind == Kind::pool) sharing_.expect_reads({index, offset}, reads_[operand]);
  }

  void fix(size_t operand, const Tensor& tensor) {
    settle(operand, tensor.type(), tensor.shape());
    if (is_first_) {
      locate(operand, Kind::fixed, plan_.fixed.size());
      plan_.fixed.emplace_back();
    }
    Tensor& held = plan_.fixed[plan_.placements[operand].index];
    if (!has_changed_[operand] && std::ranges::equal(held.bytes(), tensor.bytes())) return;
    has_changed_[operand] = 1;
    held = tensor;
  }

  /// Gives the outputs their shapes, and computes them if the stage is arithmetic on shapes.
  void apply_rules(const Stage& stage) {
    const size_t count = stage.inputs.size();
    if (infos_.size() < count) infos_.resize(count);
    std::vector<const TensorInfo*> inputs(count);
    std::vector<Tensor> tensors(stage.layer ? 0 : count);
    for (size_t i = 0; i < count; ++i) {
      if (stage.inputs[i] == kNone) continue;
      TensorInfo& info = infos_[i];
      const Tensor* tensor = known(stage.inputs[i]);
      info.type = views_[i].type;
      if (!info.shape) info.shape.emplace();
      info.shape->assign(views_[i].shape.begin(), views_[i].shape.end());
      info.constant = tensor ? *tensor : Tensor();
      inputs[i] = &info;
      if (!stage.layer) tensors[i] = info.constant;
    }
    const std::vector<TensorInfo> outputs = infer(*stage.node, inputs);
    if (!stage.layer) tensors = evaluate(*stage.node, tensors, outputs, context_.allocator);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (stage.layer) {
        settle(stage.outputs[i], outputs[i].type, settled_shape(outputs[i]));
      } else {
        fix(stage.outputs[i], tensors[i]);
      }
    }
  }

  /// Places every output within the first input, if each is an unbroken run of its elements.
  bool make_views(const Stage& stage) {
    const Node& node = *stage.node;
    if (!node.op->has(Operator::kView) && !node.op->locate_part) return false;
    std::vector<size_t> offsets;
    for (const size_t output : stage.outputs) {
      if (segment_.operands[output].slot != kNone) return false;
      const auto first =
          node.op->locate_part && bytes_of(output) > 0
              ? node.op->locate_part(
                    {operands_of(stage), node, node.attributes, context_.allocator}, offsets.size())
              : 0;
      if (!first) return false;
      offsets.push_back(byte_size(view_of(output).type, *first));
    }
    const Placement& source = plan_.placements[stage.inputs[0]];
    for (size_t i = 0; i < offsets.size(); ++i) {
      locate(stage.outputs[i], source.kind, source.index, source.offset + offsets[i]);
    }
    for (const size_t input : stage.inputs) {
      if (is_pooled(input)) sharing_.forgo_read(place_of(input));
    }
    // Its reads are not counted down, so a slot that has views never grows in place.
    return true;
  }

  /// Has each part of a Concat computed where it belongs. True if none is left to copy.
  bool nest_parts(const Stage& stage) {
    const ShapeView shape = view_of(stage.outputs[0]).shape;
    const size_t axis = resolve_axis(stage.node->attributes.integer("axis"), shape.size());
    if (element_count(shape.first(axis)) != 1) return false;
    BlockSharing::Place within = place_of(stage.outputs[0]);
    bool has_all = true;
    for (const size_t part : stage.inputs) {
      const bool nests = is_pooled(part) && place_of(part).block != within.block &&
                         sharing_.is_whole(place_of(part), bytes_of(part));
      if (nests) sharing_.nest(place_of(part), within);
      has_all &= nests;
      within.offset += bytes_of(part);
    }
    return has_all;
  }

  /// An input that is all of its memory, and that nothing reads after this stage.
  std::optional<BlockSharing::Place> find_spent_input(const Stage& stage) {
    const size_t output = stage.outputs[0];
    if (!stage.layer->runs_in_place() || stage.outputs.size() > 1) return std::nullopt;
    const auto is_like_output = [&](size_t input) {
      return is_pooled(input) && view_of(input).type == view_of(output).type &&
             bytes_of(input) == bytes_of(output) &&
             sharing_.is_whole(place_of(input), bytes_of(input));
    };
    for (const size_t candidate : stage.inputs) {
      if (!is_like_output(candidate)) continue;
      const BlockSharing::Place place = place_of(candidate);
      const auto reads_here = std::ranges::count(stage.inputs, candidate);
      if (sharing_.pending_reads(place) == static_cast<size_t>(reads_here)) return place;
    }
    return std::nullopt;
  }

  /// A cache that is lengthened only to be updated is made in the update's slot.
  [[nodiscard]] size_t slot_for(size_t output, bool is_joined) const {
    const size_t own = segment_.operands[output].slot;
    return own == kNone && is_joined && reads_[output] == 1 ? updated_slots_[output] : own;
  }

  void add_step(const Stage& stage) {
    const size_t step = plan_.steps.size();
    const bool shares = context_.config.share_tensors;
    const bool joins = shares && is(stage.node, "Concat");
    bool has_elements = false;
    for (const size_t output : stage.outputs) {
      has_elements |= bytes_of(output) > 0;
      if (const size_t slot = slot_for(output, joins); slot != kNone) {
        locate(output, Kind::slot, slot);
        continue;
      }
      const auto spent = shares ? find_spent_input(stage) : std::nullopt;
      const BlockSharing::Place place = spent ? *spent : sharing_.add(bytes_of(output), step);
      locate(output, Kind::pool, place.block, place.offset);
    }

    const bool is_done = joins && is_pooled(stage.outputs[0]) && nest_parts(stage);
    const bool may_reuse = (joins || (shares && is(stage.node, "TensorScatter"))) &&
                           reads_[stage.inputs[0]] == 1 &&
                           segment_.operands[stage.inputs[0]].expires;
    for (const size_t input : stage.inputs) {
      if (input != kNone) --reads_[input];
      if (is_pooled(input)) sharing_.read(place_of(input), step);
    }
    if (is_done) return;

    const size_t offset =
        context_.config.share_scratch ? 0 : round_up(plan_.scratch_bytes, Allocator::kAlignment);
    plan_.steps.push_back({&stage, offset, may_reuse});
    if (!has_elements) return;
    const size_t bytes = stage.layer->scratch_bytes(operands_of(stage));
    if (bytes > PTRDIFF_MAX - offset)
      fail(ErrorCode::out_of_memory, {"its working space does not fit in memory"});
    plan_.scratch_bytes = std::max(plan_.scratch_bytes, offset + bytes);
  }

  const Segment& segment_;
  std::span<const Datum> slots_;
  GraphContext& context_;
  /// True of an operand whose shape, or whose known elements, differ from the previous plan's.
  std::vector<uint8_t> has_changed_;
  std::vector<size_t> reads_;  // By the stages that are still to be added.
  /// Of a cache that a TensorScatter reads, the slot of its output. kNone for the rest.
  std::vector<size_t> updated_slots_;
  bool is_first_;
  // Of the stage that is being added.
  std::vector<TensorView> views_;
  std::vector<TensorInfo> infos_;
  BlockSharing sharing_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Segment& segment, std::span<const Datum> slots,
               std::span<const uint8_t> needed, GraphContext& context, const Plan* ceiling,
               const Plan* previous) {
  Planner planner(segment, slots, context, previous);
  for (const Stage& stage : segment.stages) {
    if (needed[stage.id]) planner.count_reads(stage);
  }
  for (const Stage& stage : segment.stages) {
    if (needed[stage.id]) planner.add(stage);
  }
  return planner.finish(ceiling);
}

void rethrow_in_run(const Node& node, std::span<const TensorView> inputs) {
  constexpr size_t kMostListed = 8;
  std::string shapes;
  for (size_t i = 0; i < std::min({inputs.size(), node.own_inputs(), kMostListed}); ++i) {
    if (node.inputs[i])
      shapes += compose({shapes.empty() ? " (its inputs are " : ", ", inputs[i].shape});
  }
  try {
    rethrow_at(describe(node));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_model) throw;
    fail(ErrorCode::invalid_input, {error.what(), shapes, shapes.empty() ? "" : ")"});
  }
}

}  // namespace twinfer::engine
