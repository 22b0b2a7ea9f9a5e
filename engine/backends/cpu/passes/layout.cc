#include "engine/backends/cpu/passes/layout.h"

#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/ops/tensor/transpose.h"

namespace twinfer::engine {
namespace {

/// Axes before a reshape and after it that hold the same elements. The former leave out those of
/// size 1, and are numbered as in the layout's source.
struct AxisGroup {
  Shape before;
  Shape after;
};

/// Cuts a reshape into the smallest such groups. Absent if the sizes do not prove them.
std::optional<std::vector<AxisGroup>> group_axes(const Dims& before, const Dims& after,
                                                 const Permutation& order) {
  std::vector<AxisGroup> groups;
  for (size_t from = 0, to = 0; to < after.size();) {
    AxisGroup& group = groups.emplace_back();
    Dim taken = 1;
    Dim given = after[to];
    group.after.push_back(static_cast<int64_t>(to++));
    while (from < before.size() && before[from].is(1) && !given.is(1)) ++from;
    if (given.is(1) && from < before.size() && before[from].is(1))
      group.before.push_back(order[from++]);
    while (!always_equal(taken, given)) {
      const bool lacks_elements = taken.is_constant() && given.is_constant()
                                      ? taken.value() < given.value()
                                      : always_equal(floor_div(given, taken) * taken, given);
      if (lacks_elements ? from == before.size() : to == after.size()) return std::nullopt;
      if (lacks_elements) {
        if (!before[from].is(1)) group.before.push_back(order[from]);
        taken = taken * before[from++];
      } else {
        group.after.push_back(static_cast<int64_t>(to));
        given = given * after[to++];
      }
    }
    if (to == after.size() && !product(std::span(before).subspan(from)).is(1)) return std::nullopt;
  }
  return groups;
}

/// The size of one of a group's axes, as a list. Null if it cannot be told from the source's.
Value* size_within(Rewriter& rewriter, Value* source, const AxisGroup& group, const Dims& after,
                   int64_t axis) {
  const Dim& size = after[static_cast<size_t>(axis)];
  if (size.is_constant()) return rewriter.integers({size.value()});
  Dim others = 1;
  for (const int64_t other : group.after) {
    if (other != axis) others = others * after[static_cast<size_t>(other)];
  }
  if (!others.is_constant()) return nullptr;
  Value* total = nullptr;
  for (const int64_t from : group.before) {
    Value* factor = rewriter.size_of(source, from);
    total = total ? rewriter.emit("Mul", {total, factor}) : factor;
  }
  return others.is(1) ? total : rewriter.emit("Div", {total, rewriter.integers({others.value()})});
}

bool lies_together(const AxisGroup& group, const Dims& source) {
  for (size_t i = 1; i < group.before.size(); ++i) {
    const auto last = static_cast<size_t>(group.before[i - 1]);
    const auto next = static_cast<size_t>(group.before[i]);
    if (next < last || !product(std::span(source).subspan(last + 1, next - last - 1)).is(1))
      return false;
  }
  return true;
}

/// In the order of their axes in the source. A new axis of size 1 goes before the axis that follows
/// it, or else after the one that it follows.
std::vector<AxisGroup> in_source_order(const std::vector<AxisGroup>& groups, size_t rank) {
  std::vector<int64_t> keys(groups.size(), -1);
  int64_t last = 0;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].before.empty()) continue;
    last = groups[i].before[0];
    for (size_t k = i + 1; k > 0 && keys[k - 1] < 0; --k) keys[k - 1] = last;
  }
  std::vector<AxisGroup> ordered;
  for (int64_t key = 0; key < static_cast<int64_t>(rank); ++key) {
    for (size_t i = 0; i < groups.size(); ++i) {
      if ((keys[i] < 0 ? last : keys[i]) == key) ordered.push_back(groups[i]);
    }
  }
  return ordered;
}

}  // namespace

std::optional<ValueLayout> ValueLayout::of(const Value* value) {
  const Node* node = value ? value->producer : nullptr;
  if (!is(node, "Transpose") || !node->inputs[0]->info.shape) return std::nullopt;
  return ValueLayout{node->inputs[0], permutation_of(node->attributes, rank_of(value)),
                     node->attributes.has(kFromChannelsLast)};
}

bool ValueLayout::has_channels_last() const {
  return order.size() >= 3 && order == inverse(to_channels_last(order.size()));
}

Value* in_layout(Rewriter& rewriter, Value* value, const Permutation& order) {
  const size_t rank = order.size();
  if (rank_of(value) < rank) {
    Value* axes = rewriter.integers(identity_permutation(rank - rank_of(value)));
    value = rewriter.emit("Unsqueeze", {value, axes});
  }
  if (const auto layout = ValueLayout::of(value)) {
    const Permutation both = permuted(layout->order, inverse(order));
    if (both == identity_permutation(rank)) return layout->source;
    return rewriter.transpose(layout->source, both);
  }
  if (const Node* dequantize = value->producer; as_dequantize(dequantize)) {
    Value* bytes = rewriter.transpose(dequantize->inputs[0], inverse(order));
    return rewriter.emit("DequantizeLinear", {bytes, dequantize->inputs[1], dequantize->input(2)});
  }
  return rewriter.transpose(value, inverse(order));
}

Value* emit_transpose(Rewriter& rewriter, const ValueLayout& layout) {
  if (layout.order == identity_permutation(layout.order.size())) return layout.source;
  Attributes attributes = with_permutation(layout.order);
  if (layout.is_ours) attributes.set_integer(kFromChannelsLast, 1);
  return rewriter.emit("Transpose", {layout.source}, attributes);
}

void redefine_as_transpose(Rewriter& rewriter, const Node& node, const ValueLayout& layout) {
  Value* value = emit_transpose(rewriter, layout);
  const std::string& name = node.output()->name;
  if (layout.source->name.empty() && !name.empty() && layout.has_channels_last())
    layout.source->name = name + ":channels_last";
  if (value != layout.source || value->name.empty()) {
    value->name = name;
    // The shape rule made new symbols for what it could not express. The old ones stand.
    if (value != layout.source) value->info.shape = node.output()->info.shape;
  }
  rewriter.replace(node.output(), value);
}

std::optional<ValueLayout> reshaped_layout(Rewriter& rewriter, const Node& node,
                                           const ValueLayout& layout, bool may_move) {
  const Dims& before = *node.inputs[0]->info.shape;
  const Dims& after = *node.output()->info.shape;
  if (after.empty() || product(before).is(0)) return std::nullopt;
  const auto found = group_axes(before, after, layout.order);
  if (!found) return std::nullopt;

  const Dims& held = *layout.source->info.shape;
  const auto is_together = [&](const AxisGroup& group) { return lies_together(group, held); };
  const bool moves = !std::ranges::all_of(*found, is_together);
  std::vector<AxisGroup> groups = moves ? *found : in_source_order(*found, held.size());
  if (moves) {
    // The source's last axis stays in the last group, as a shuffle of channels keeps them last.
    const auto has_last = [&](const AxisGroup& group) {
      return std::ranges::count(group.before, std::ssize(held) - 1) > 0;
    };
    const auto innermost = std::ranges::find_if(groups, has_last);
    if (!may_move || innermost == groups.end() || innermost + 1 == groups.end())
      return std::nullopt;
    const AxisGroup last = *innermost;
    groups.erase(innermost);
    groups.push_back(last);
  }

  std::vector<Value*> sizes;
  Permutation taken;
  Permutation given;
  for (const AxisGroup& group : groups) {
    for (const int64_t axis : group.before) taken.push_back(axis);
    for (const int64_t axis : group.after) {
      given.push_back(axis);
      if (!sizes.emplace_back(size_within(rewriter, layout.source, group, after, axis)))
        return std::nullopt;
    }
  }
  for (int64_t axis = 0; axis < std::ssize(held); ++axis) {
    if (std::ranges::count(taken, axis) == 0) taken.push_back(axis);
  }
  Value* source = moves ? rewriter.transpose(layout.source, taken) : layout.source;
  source = rewriter.reshape(source,
                            {rewriter.emit("Concat", sizes, Attributes().set_integer("axis", 0))});
  source->info.shape = permuted(after, given);
  return ValueLayout{source, inverse(given), layout.is_ours};
}

}  // namespace twinfer::engine
