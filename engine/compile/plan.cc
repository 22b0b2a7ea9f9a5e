#include "engine/compile/plan.h"

#include "engine/memory/blob_planner.h"
#include "engine/memory/block_sharing.h"
#include "engine/memory/offset_planner.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

using Kind = Location::Kind;

bool fits_within(const Block& block, const Block& larger) {
  return block.bytes <= larger.bytes && block.first_step == larger.first_step &&
         block.last_step == larger.last_step;
}

/// Builds one Plan. Until `finish`, the index of a location in the pool is that of a memory block,
/// and not yet of a buffer.
class PlanBuilder {
 public:
  PlanBuilder(const Segment& segment, std::span<const Datum> slots, GraphContext& context,
              const Plan* previous)
      : segment_(segment),
        slots_(slots),
        context_(context),
        has_changed_(segment.operands.size(), previous ? 0 : 1),
        reads_(has_changed_.size()),
        updated_slots_(has_changed_.size(), kNone),
        is_first_(!previous) {
    constexpr size_t kBytesPerOperand = sizeof(Location) + sizeof(Step) + sizeof(Block);
    plan_.counted =
        std::make_unique<CountedBytes>(context.allocator, has_changed_.size() * kBytesPerOperand);
    if (previous) {
      plan_.locations = previous->locations;
      plan_.fixed = previous->fixed;
    }
    plan_.locations.resize(has_changed_.size());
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

  void count_reads(const CompiledNode& compiled) {
    for (const size_t input : compiled.inputs) {
      if (compiled.layer && input != kNone) ++reads_[input];
    }
    if (compiled.layer && is(compiled.node, "TensorScatter")) {
      updated_slots_[compiled.inputs[0]] = segment_.operands[compiled.outputs[0]].slot;
    }
  }

  void add(const CompiledNode& compiled) {
    const auto has_changed = [&](size_t input) { return input != kNone && has_changed_[input]; };
    const bool is_stale = is_first_ || std::ranges::any_of(compiled.inputs, has_changed);
    if (!is_stale && !compiled.layer) return;
    views_.clear();
    for (const size_t input : compiled.inputs) {
      views_.push_back(input == kNone ? TensorView() : view_of(input));
    }
    try {
      if (is_stale) apply_rules(compiled);
      if (!compiled.layer) return;
      for (const size_t output : compiled.outputs) views_.push_back(view_of(output));
      if (!context_.options.share_tensors || !make_views(compiled)) add_step(compiled);
    } catch (...) {
      rethrow_in_run(*compiled.node, std::span(views_).first(compiled.inputs.size()));
    }
  }

  Plan finish(const Plan* largest_plan) {
    std::vector<Block>& blocks = plan_.blocks = sharing_.finish();
    context_.note_live_bytes(peak_live_bytes(blocks));
    for (size_t i = 0; i < blocks.size() && !context_.options.share_tensors; ++i) {
      blocks[i].last_step = plan_.steps.size();
    }
    if (largest_plan && std::ranges::equal(blocks, largest_plan->blocks, fits_within)) {
      blocks = largest_plan->blocks;
      plan_.buffer_bytes = largest_plan->buffer_bytes;
    } else if (context_.options.planner == MemoryPlanner::blob) {
      plan_.buffer_bytes = assign_blobs(blocks);
    } else {
      plan_.buffer_bytes = {assign_offsets(blocks)};
    }
    for (Location& location : plan_.locations) {
      if (location.kind != Kind::pool) continue;
      const BlockSharing::Place place = sharing_.resolve({location.index, location.offset});
      const Block& block = blocks[sharing_.index_of(place)];
      location.index = block.buffer;
      location.offset = block.offset + place.offset;
    }
    return std::move(plan_);
  }

 private:
  /// Null unless planning knows the elements.
  [[nodiscard]] const Tensor* known(size_t operand) const {
    const Segment::Operand& held = segment_.operands[operand];
    const Location& location = plan_.locations[operand];
    if (held.is_imported) return held.decides_shapes ? &slots_[held.slot].tensor : nullptr;
    return location.kind == Kind::fixed && !held.is_computed ? &plan_.fixed[location.index]
                                                             : nullptr;
  }
  [[nodiscard]] TensorView view_of(size_t operand) const {
    const Location& location = plan_.locations[operand];
    const Tensor* tensor = known(operand);
    return {location.type, location.shape, tensor ? tensor->as<std::byte>() : nullptr};
  }
  [[nodiscard]] size_t bytes_of(size_t operand) const {
    const Location& location = plan_.locations[operand];
    return byte_size(location.type, element_count(location.shape));
  }
  [[nodiscard]] bool is_pooled(size_t operand) const {
    return operand != kNone && plan_.locations[operand].kind == Kind::pool;
  }
  [[nodiscard]] BlockSharing::Place place_of(size_t operand) {
    return sharing_.resolve({plan_.locations[operand].index, plan_.locations[operand].offset});
  }
  [[nodiscard]] Operands operands_of(const CompiledNode& compiled) const {
    return {std::span(views_).first(compiled.inputs.size()),
            std::span(views_).last(compiled.outputs.size())};
  }

  void settle(size_t operand, ElementType type, const Shape& shape) {
    Location& location = plan_.locations[operand];
    if (location.type != type || location.shape != shape) has_changed_[operand] = 1;
    location.type = type;
    location.shape = shape;
  }

  void locate(size_t operand, Kind kind, size_t index, size_t offset = 0) {
    Location& location = plan_.locations[operand];
    location.kind = kind;
    location.index = index;
    location.offset = offset;
    if (kind == Kind::pool) sharing_.expect_reads({index, offset}, reads_[operand]);
  }

  void fix(size_t operand, const Tensor& tensor) {
    settle(operand, tensor.type(), tensor.shape());
    if (is_first_) {
      locate(operand, Kind::fixed, plan_.fixed.size());
      plan_.fixed.emplace_back();
    }
    Tensor& held = plan_.fixed[plan_.locations[operand].index];
    if (!has_changed_[operand] && std::ranges::equal(held.bytes(), tensor.bytes())) return;
    has_changed_[operand] = 1;
    held = tensor;
  }

  /// Gives the outputs their shapes, and computes them if the node is arithmetic on shapes.
  void apply_rules(const CompiledNode& compiled) {
    const size_t count = compiled.inputs.size();
    if (infos_.size() < count) infos_.resize(count);
    std::vector<const TensorInfo*> inputs(count);
    std::vector<Tensor> tensors(compiled.layer ? 0 : count);
    for (size_t i = 0; i < count; ++i) {
      if (compiled.inputs[i] == kNone) continue;
      TensorInfo& info = infos_[i];
      const Tensor* tensor = known(compiled.inputs[i]);
      info.type = views_[i].type;
      if (!info.shape) info.shape.emplace();
      info.shape->assign(views_[i].shape.begin(), views_[i].shape.end());
      info.constant = tensor ? *tensor : Tensor();
      inputs[i] = &info;
      if (!compiled.layer) tensors[i] = info.constant;
    }
    const std::vector<TensorInfo> outputs = infer(*compiled.node, inputs);
    if (!compiled.layer) tensors = evaluate(*compiled.node, tensors, outputs, context_.allocator);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (compiled.layer) {
        settle(compiled.outputs[i], outputs[i].type, settled_shape(outputs[i]));
      } else {
        fix(compiled.outputs[i], tensors[i]);
      }
    }
  }

  /// Places every output within the first input, if each is a contiguous run of its elements.
  bool make_views(const CompiledNode& compiled) {
    const Node& node = *compiled.node;
    if (!node.op->has(Operator::kView) && !node.op->locate_part) return false;
    std::vector<size_t> offsets;
    for (const size_t output : compiled.outputs) {
      if (segment_.operands[output].slot != kNone) return false;
      const auto first = node.op->locate_part && bytes_of(output) > 0
                             ? node.op->locate_part({operands_of(compiled), node, node.attributes,
                                                     context_.allocator},
                                                    offsets.size())
                             : 0;
      if (!first) return false;
      offsets.push_back(byte_size(view_of(output).type, *first));
    }
    const Location& source = plan_.locations[compiled.inputs[0]];
    for (size_t i = 0; i < offsets.size(); ++i) {
      locate(compiled.outputs[i], source.kind, source.index, source.offset + offsets[i]);
    }
    for (const size_t input : compiled.inputs) {
      if (is_pooled(input)) sharing_.forgo_read(place_of(input));
    }
    // The input's count of reads stays as it is. Otherwise a later node could grow it in place, and
    // move the elements under these views.
    return true;
  }

  /// Makes each input of a Concat be computed directly into its part of the output. True if the
  /// Concat then has nothing to copy.
  bool nest_parts(const CompiledNode& compiled) {
    const ShapeView shape = view_of(compiled.outputs[0]).shape;
    const size_t axis = resolve_axis(compiled.node->attributes.integer("axis"), shape.size());
    if (element_count(shape.first(axis)) != 1) return false;
    BlockSharing::Place within = place_of(compiled.outputs[0]);
    bool has_all = true;
    for (const size_t part : compiled.inputs) {
      const bool nests = is_pooled(part) && place_of(part).block != within.block &&
                         sharing_.is_whole(place_of(part), bytes_of(part));
      if (nests) sharing_.nest(place_of(part), within);
      has_all &= nests;
      within.offset += bytes_of(part);
    }
    return has_all;
  }

  /// Finds an input that the node may overwrite: one that fills its memory block, and that no later
  /// node reads.
  std::optional<BlockSharing::Place> find_spent_input(const CompiledNode& compiled) {
    const size_t output = compiled.outputs[0];
    if (!compiled.layer->runs_in_place() || compiled.outputs.size() > 1) return std::nullopt;
    const auto is_like_output = [&](size_t input) {
      return is_pooled(input) && view_of(input).type == view_of(output).type &&
             bytes_of(input) == bytes_of(output) &&
             sharing_.is_whole(place_of(input), bytes_of(input));
    };
    for (const size_t candidate : compiled.inputs) {
      if (!is_like_output(candidate)) continue;
      const BlockSharing::Place place = place_of(candidate);
      const auto reads_here = std::ranges::count(compiled.inputs, candidate);
      if (sharing_.pending_reads(place) == static_cast<size_t>(reads_here)) return place;
    }
    return std::nullopt;
  }

  /// A Concat may extend a key-value cache just before a TensorScatter writes into it. The Concat
  /// then writes into the scatter's output slot, so that the scatter copies nothing.
  [[nodiscard]] size_t slot_for(size_t output, bool is_joined) const {
    const size_t own = segment_.operands[output].slot;
    return own == kNone && is_joined && reads_[output] == 1 ? updated_slots_[output] : own;
  }

  void add_step(const CompiledNode& compiled) {
    const size_t step = plan_.steps.size();
    const bool shares = context_.options.share_tensors;
    const bool joins = shares && is(compiled.node, "Concat");
    bool has_elements = false;
    for (const size_t output : compiled.outputs) {
      has_elements |= bytes_of(output) > 0;
      if (const size_t slot = slot_for(output, joins); slot != kNone) {
        locate(output, Kind::slot, slot);
        continue;
      }
      const auto dead = shares ? find_spent_input(compiled) : std::nullopt;
      const BlockSharing::Place place = dead ? *dead : sharing_.add(bytes_of(output), step);
      locate(output, Kind::pool, place.block, place.offset);
    }

    const bool is_done = joins && is_pooled(compiled.outputs[0]) && nest_parts(compiled);
    const bool may_reuse = (joins || (shares && is(compiled.node, "TensorScatter"))) &&
                           reads_[compiled.inputs[0]] == 1 &&
                           segment_.operands[compiled.inputs[0]].expires;
    for (const size_t input : compiled.inputs) {
      if (input != kNone) --reads_[input];
      if (is_pooled(input)) sharing_.read(place_of(input), step);
    }
    if (is_done) return;

    const size_t offset =
        context_.options.share_scratch ? 0 : round_up(plan_.scratch_bytes, Allocator::kAlignment);
    plan_.steps.push_back({&compiled, offset, may_reuse});
    if (!has_elements) return;
    const size_t bytes = compiled.layer->scratch_bytes(operands_of(compiled));
    if (bytes > PTRDIFF_MAX - offset)
      fail(ErrorCode::out_of_memory, {"its working space does not fit in memory"});
    plan_.scratch_bytes = std::max(plan_.scratch_bytes, offset + bytes);
  }

  const Segment& segment_;
  std::span<const Datum> slots_;
  GraphContext& context_;
  /// True of an operand whose shape, or whose known elements, differ from the previous plan's.
  std::vector<uint8_t> has_changed_;
  std::vector<size_t> reads_;  // By the nodes that are still to be added.
  /// By operand: if a TensorScatter updates it, the slot of that scatter's output, and otherwise
  /// kNone.
  std::vector<size_t> updated_slots_;
  bool is_first_;
  // Of the node that is being added.
  std::vector<TensorView> views_;
  std::vector<TensorInfo> infos_;
  BlockSharing sharing_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Segment& segment, std::span<const Datum> slots,
               std::span<const uint8_t> needed, GraphContext& context, const Plan* largest_plan,
               const Plan* previous) {
  PlanBuilder builder(segment, slots, context, previous);
  for (const CompiledNode& compiled : segment.nodes) {
    if (needed[compiled.id]) builder.count_reads(compiled);
  }
  for (const CompiledNode& compiled : segment.nodes) {
    if (needed[compiled.id]) builder.add(compiled);
  }
  return builder.finish(largest_plan);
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
