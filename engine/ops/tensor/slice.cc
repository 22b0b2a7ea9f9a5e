// Slice.
#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kData, kStarts, kEnds, kAxes, kSteps };

/// The elements that are taken from one axis.
struct Cut {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 0;
};

Cut cut(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (step == 0) reject({"a step is zero"});
  if (size == 0) return {};
  // To onnxruntime, and to the exporters that write it, the largest end is the far one either way.
  if (step < 0 && (end == INT64_MAX || end == INT32_MAX)) end = INT64_MIN;
  step = std::clamp(step, -size, size);
  const int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  const int64_t distance = step > 0 ? end - start : start - end;
  return {start, step, distance > 0 ? (distance - 1) / (step > 0 ? step : -step) + 1 : 0};
}

void slice_shape(const Inference& node) {
  Dims shape = node.shape(kData);
  const auto starts = node.integers(kStarts);
  const auto ends = node.integers(kEnds);
  auto axes = node.constants(kAxes);
  auto steps = node.integers(kSteps);
  if (!starts || !ends || !axes || !steps) return node.set_rank(shape.size());
  const size_t count = starts->size();
  for (size_t i = 0; i < count && !node.has(kAxes); ++i) axes->push_back(static_cast<int64_t>(i));
  if (!node.has(kSteps)) steps->assign(count, 1);
  if (ends->size() != count || axes->size() != count || steps->size() != count) {
    reject({"starts, ends, axes and steps must have one length"});
  }
  axis_set(*axes, shape.size());

  for (size_t i = 0; i < count; ++i) {
    Dim& size = shape[resolve_axis((*axes)[i], shape.size())];
    const auto known = constants_of(Dims{size, (*starts)[i], (*ends)[i], (*steps)[i]});
    if (known) {
      const Cut taken = cut((*known)[0], (*known)[1], (*known)[2], (*known)[3]);
      size = taken.count;
      if (const auto from = node.shape_elements(kData)) {
        Dims& elements = node.outputs[0].elements.emplace();
        for (int64_t k = 0; k < taken.count; ++k) {
          elements.push_back((*from)[static_cast<size_t>(taken.first + k * taken.step)]);
        }
      }
    } else if (!(*starts)[i].is(0) || !(*ends)[i].is(INT64_MAX) || !(*steps)[i].is(1)) {
      size = Dim::unknown();
    }
  }
  node.set_shape(shape);
}

/// Where the output's elements lie in the input.
struct Box {
  size_t first = 0;
  Strides strides;
};

Box box_of(const Invocation& call) {
  const TensorView& data = call.inputs[kData];
  const auto starts = call.integers(kStarts);
  const auto ends = call.integers(kEnds);
  const auto axes = call.input(kAxes) ? call.integers(kAxes) : identity_permutation(starts.size());
  const auto steps = call.input(kSteps) ? call.integers(kSteps) : Shape(starts.size(), 1);
  Strides strides = dense_strides(data.shape);
  size_t first = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = resolve_axis(axes[i], data.shape.size());
    const Cut taken = cut(data.shape[axis], starts[i], ends[i], steps[i]);
    first += static_cast<size_t>(taken.first * strides[axis]);
    strides[axis] *= static_cast<ptrdiff_t>(taken.step);
  }
  return {first, strides};
}

void slice(const Invocation& call) {
  const TensorView& output = call.output();
  const auto [first, strides] = box_of(call);
  call.copy({output.shape, output.width(), call.inputs[kData].data + first * output.width(),
             strides, output.data, dense_strides(output.shape)});
}

std::optional<size_t> locate_slice(const Invocation& call, size_t /*output*/) {
  const auto [first, strides] = box_of(call);
  const StridedWalk walk(call.output().shape, {strides});
  const bool is_contiguous = walk.rows() == 1 && (walk.steps()[0] == 1 || walk.row_length() == 1);
  return is_contiguous ? std::optional(first) : std::nullopt;
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Slice", "axes ends starts"},
     3,
     5,
     like_first,
     slice_shape,
     slice,
     Operator::kMoves,
     0b11110,
     1,
     {"starts", "ends", "axes"},
     nullptr,
     nullptr,
     locate_slice},
});

}  // namespace

std::span<const Operator> slice_operators() { return kOperators; }

}  // namespace twinfer::engine
