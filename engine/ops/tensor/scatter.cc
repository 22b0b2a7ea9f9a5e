// Operators that copy a tensor and write updates into it. Updates are applied in index order.
#include "engine/ops/tensor/scatter.h"

#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/reduce/reduce.h"

namespace twinfer::engine {
namespace {

/// None if an update replaces what was there.
std::optional<Reduction> reduction_of(const Attributes& attributes) {
  constexpr std::array<std::optional<Reduction>, 5> kReductions{
      std::nullopt, Reduction::sum, Reduction::product, Reduction::max, Reduction::min};
  return kReductions[attributes.choice("reduction", {"none", "add", "mul", "max", "min"})];
}

void require_updates_type(const Inference& node, size_t input) {
  if (node.type(input) != node.type(0)) {
    reject({"the updates are ", node.type(input), ", but the data is ", node.type(0)});
  }
  like_first(node);
}

void scatter_type(const Inference& node) {
  // A pass rewrites that one, before any rule but this is applied.
  if (node.attributes.text("reduction", "") != "mean") reduction_of(node.attributes);
  require_index_type(node, 1, "indices");
  require_updates_type(node, 2);
}

void scatter_elements_shape(const Inference& node) {
  require_shape(node, 2, indexed_elements_shape(node), "the tensor of updates");
  same_shape(node);
}

void scatter_slices_shape(const Inference& node) {
  if (const auto shape = indexed_slices_shape(node)) {
    require_shape(node, 2, *shape, "the tensor of updates");
  }
  same_shape(node);
}

template <class Wide>
void fold_into(Reduction reduction, const TensorView& output, size_t to, const TensorView& updates,
               size_t from) {
  const Wide total =
      fold(reduction, element_at<Wide>(output, to), element_at<Wide>(updates, from), output.type);
  write_elements(&total, 1, output, to);
}

/// Threads share only the copy, since updates may meet.
void scatter(const Invocation& call, const IndexedRuns& runs) {
  const TensorView& updates = call.inputs[2];
  const TensorView& output = call.output();
  const auto reduction = reduction_of(call.attributes);
  call.copy(call.inputs[0], output.data);
  if (!reduction) return runs.scatter(updates.data, output);
  const auto reduce = is_floating(output.type) ? fold_into<double> : fold_into<int64_t>;
  const bool adds_floats = reduction == Reduction::sum && output.type == ElementType::float32;
  const size_t length = runs.length();
  runs.locate(0, runs.count(), [&](size_t first, std::span<const size_t> offsets) {
    size_t from = first * length;
    for (const size_t offset : offsets) {
      for (size_t to = offset; to < offset + length; ++to, ++from) {
        if (adds_floats) {
          output.as<float>()[to] += updates.as<float>()[from];
        } else {
          reduce(*reduction, output, to, updates, from);
        }
      }
    }
  });
}

void scatter_elements(const Invocation& call) { scatter(call, IndexedRuns::of_elements(call)); }
void scatter_slices(const Invocation& call) { scatter(call, IndexedRuns::of_slices(call)); }

// TensorScatter writes new steps of a sequence into a cache of fixed length.

bool is_circular(const Attributes& attributes) {
  return attributes.choice("mode", {"linear", "circular"}) == 1;
}

size_t sequence_axis(const Attributes& attributes, size_t rank) {
  const size_t axis = resolve_axis(attributes.integer("axis", -2), rank);
  if (axis == 0) reject({"the sequence cannot lie along axis 0, which is the batch"});
  return axis;
}

void cache_type(const Inference& node) {
  is_circular(node.attributes);
  require_index_type(node, 2, "write_indices");
  require_updates_type(node, 1);
}

void cache_shape(const Inference& node) {
  const Dims& cache = node.shape(0);
  const size_t axis = sequence_axis(node.attributes, cache.size());
  Dims update = cache;
  update[axis] = Dim::unknown();
  require_shape(node, 1, update, "the update");
  require_shape(node, 2, {cache[0]}, "write_indices");
  const Dim& steps = node.shape(1)[axis];
  if (steps.is_constant() && cache[axis].is_constant() && steps.value() > cache[axis].value()) {
    reject(
        {"an update of ", steps.value(), " steps does not fit a cache of ", cache[axis].value()});
  }
  same_shape(node);
}

void update_cache(const Invocation& call) {
  const TensorView& cache = call.output();
  const size_t width = cache.width();
  // The runtime may have the cache updated in place.
  if (call.inputs[0].data != cache.data) call.copy(call.inputs[0], cache.data);
  for_cache_updates(call.attributes, call, [&](size_t to, size_t from, size_t count) {
    copy_bytes(cache.data + to * width, call.inputs[1].data + from * width, count * width);
  });
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Scatter", "axis"},
     3,
     3,
     scatter_type,
     scatter_elements_shape,
     scatter_elements,
     Operator::kMoves},
    {{"ScatterElements", "axis reduction"},
     3,
     3,
     scatter_type,
     scatter_elements_shape,
     scatter_elements,
     Operator::kMoves},
    {{"ScatterND", "reduction"},
     3,
     3,
     scatter_type,
     scatter_slices_shape,
     scatter_slices,
     Operator::kMoves},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"TensorScatter", "axis mode"}, 2, 3, cache_type, cache_shape, update_cache, Operator::kMoves},
});

}  // namespace

void for_cache_updates(const Attributes& attributes, const Operands& operands, RunVisitor visit) {
  const ShapeView shape = operands.output().shape;
  const size_t axis = sequence_axis(attributes, shape.size());
  const AxisSplit split(shape, axis, axis + 1);
  const int64_t capacity = shape[axis];
  const auto steps = static_cast<size_t>(operands.inputs[1].shape[axis]);
  const size_t sequences_per_sample = split.outer / static_cast<size_t>(shape[0]);
  const bool wraps = is_circular(attributes);
  const TensorView starts = operands.input(2);
  for (size_t sequence = 0; sequence < split.outer; ++sequence) {
    int64_t start = starts ? index_at(starts, sequence / sequences_per_sample) : 0;
    if (wraps) {
      start = (start % capacity + capacity) % capacity;
    } else if (start < 0 || start > capacity - static_cast<int64_t>(steps)) {
      reject({"cannot write ", steps, " steps at index ", start, " of a cache of ", capacity});
    }
    for (size_t step = 0; step < steps; ++step) {
      const size_t slot = (static_cast<size_t>(start) + step) % split.length;
      visit((sequence * split.length + slot) * split.inner, (sequence * steps + step) * split.inner,
            split.inner);
    }
  }
}

std::span<const Operator> scatter_operators() { return kOperators; }
std::span<const Operator> rare_scatter_operators() { return kRareOperators; }

}  // namespace twinfer::engine
