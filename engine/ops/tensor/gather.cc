// Operators that copy the elements or slices that indices name.
#include "engine/ops/tensor/gather.h"

#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"

namespace twinfer::engine {
namespace {

void gather_type(const Inference& node) {
  require_index_type(node, 1, "indices");
  like_first(node);
}

void gather_shape(const Inference& node) {
  const Dims& data = node.shape(0);
  const size_t axis = resolve_axis(node.attributes.integer("axis", 0), data.size());
  node.set_shape(gathered_shape(data, axis, node.shape(1)));

  const auto from = node.shape_elements(0);
  const auto indices = node.shape_elements(1);
  if (!from || !indices) return;
  Dims& elements = node.outputs[0].elements.emplace();
  for (const Dim& index : *indices) {
    elements.push_back(index.is_constant() ? (*from)[resolve_index(index.value(), from->size())]
                                           : Dim::unknown());
  }
}

void gather(const Invocation& call) {
  const TensorView& data = call.inputs[0];
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), data.shape.size());
  gather_runs(call, IndexedRuns::along({data.shape, axis, axis + 1}, call.inputs[1]), data,
              call.output().data);
}

void gather_elements_shape(const Inference& node) { node.set_shape(indexed_elements_shape(node)); }

void gather_elements(const Invocation& call) {
  gather_runs(call, IndexedRuns::of_elements(call), call.inputs[0], call.output().data);
}

void gather_nd_shape(const Inference& node) {
  if (const auto shape = indexed_slices_shape(node)) node.set_shape(*shape);
}

void gather_nd(const Invocation& call) {
  gather_runs(call, IndexedRuns::of_slices(call), call.inputs[0], call.output().data);
}

/// The batch and time axes of a ReverseSequence are 0 and 1, in either order.
size_t batch_axis_of(const Attributes& attributes) {
  const int64_t batch = attributes.integer("batch_axis", 1);
  const int64_t time = attributes.integer("time_axis", 0);
  if (batch < 0 || batch > 1 || time != 1 - batch) {
    reject({"batch_axis and time_axis must be 0 and 1, or 1 and 0, not ", batch, " and ", time});
  }
  return static_cast<size_t>(batch);
}

void reverse_sequence_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  require_shape(node, 1, {node.shape(0)[batch_axis_of(node.attributes)]}, "sequence_lens");
  same_shape(node);
}

void reverse_sequence(const Invocation& call) {
  const TensorView& input = call.inputs[0];
  const size_t batch_axis = batch_axis_of(call.attributes);
  const int64_t steps = input.shape[1 - batch_axis];
  const size_t slice = element_count(input.shape.subspan(2)) * input.width();
  for (int64_t sample = 0; sample < input.shape[batch_axis]; ++sample) {
    const int64_t length = index_at(call.inputs[1], static_cast<size_t>(sample));
    if (length < 0 || length > steps) {
      reject({"sequence length ", length, " is out of range for ", steps, " steps"});
    }
    const auto offset = [&](int64_t step) {
      const int64_t columns = input.shape[1];
      return static_cast<size_t>(batch_axis == 0 ? sample * columns + step
                                                 : step * columns + sample) *
             slice;
    };
    for (int64_t step = 0; step < steps; ++step) {
      copy_bytes(call.output().data + offset(step),
                 input.data + offset(step < length ? length - 1 - step : step), slice);
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Gather", "axis"}, 2, 2, gather_type, gather_shape, gather, Operator::kMoves},
    {{"GatherElements", "axis"},
     2,
     2,
     gather_type,
     gather_elements_shape,
     gather_elements,
     Operator::kMoves},
    {{"GatherND", "batch_dims"}, 2, 2, gather_type, gather_nd_shape, gather_nd, Operator::kMoves},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"ReverseSequence", "batch_axis time_axis"},
     2,
     2,
     gather_type,
     reverse_sequence_shape,
     reverse_sequence},
});

}  // namespace

Dims gathered_shape(const Dims& data, size_t axis, const Dims& indices) {
  Dims shape;
  for (size_t i = 0; i < data.size(); ++i) {
    for (const Dim& dim : i == axis ? indices : Dims{data[i]}) shape.push_back(dim);
  }
  return shape;
}

AxisSplit selection_split(const Attributes& attributes, ShapeView shape) {
  if (!attributes.has("axis")) return {shape, 0, shape.size()};
  const size_t axis = resolve_axis(attributes.integer("axis"), shape.size());
  return {shape, axis, axis + 1};
}

void set_selection_shape(const Inference& node) {
  if (!node.attributes.has("axis")) return node.set_rank(1);
  if (!node.inputs[0]->shape) return;
  Dims shape = node.shape(0);
  shape[resolve_axis(node.attributes.integer("axis"), shape.size())] = Dim::unknown();
  node.set_shape(shape);
}

void produce_selection(const Production& call, const TensorView& indices) {
  const TensorView data = call.input(0);
  Shape shape = call.attributes.has("axis") ? Shape(data.shape) : Shape(1);
  shape[resolve_axis(call.attributes.integer("axis", 0), shape.size())] = indices.shape[0];
  const IndexedRuns runs =
      IndexedRuns::along(selection_split(call.attributes, data.shape), indices);
  runs.gather(0, runs.count(), data, call.create_output(0, shape).data);
}

std::span<const Operator> gather_operators() { return kOperators; }
std::span<const Operator> rare_gather_operators() { return kRareOperators; }

}  // namespace twinfer::engine
