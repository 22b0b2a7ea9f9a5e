// The Reduce family, ArgMax and ArgMin. Each folds its elements in index order.
#include <cmath>
#include <limits>

#include "engine/core/strided_walk.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum class Reduction { sum, mean, product, min, max, l1, l2, sum_square };

PerAxis<bool> reduced_axes(const Attributes& attributes, ShapeView axes, size_t rank) {
  if (!axes.empty()) return axis_set(axes, rank);
  return PerAxis<bool>(rank, !attributes.flag("noop_with_empty_axes"));
}

void set_reduced_shape(const Inference& node, const PerAxis<bool>& reduced) {
  Dims shape;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (!reduced[axis]) {
      shape.push_back(node.shape(0)[axis]);
    } else if (node.attributes.flag("keepdims", true)) {
      shape.emplace_back(1);
    }
  }
  node.set_shape(shape);
}

void reduce_shape(const Inference& node) {
  const size_t rank = node.shape(0).size();
  if (const auto axes = node.constants(1)) {
    set_reduced_shape(node, reduced_axes(node.attributes, *axes, rank));
  } else if (node.attributes.flag("keepdims", true)) {
    node.set_rank(rank);
  }
}

/// Lets int64 order stand for uint64 order.
int64_t order_bias(ElementType type) { return type == ElementType::uint64 ? INT64_MIN : 0; }

bool less(double a, double b, ElementType /*type*/) { return a < b; }
bool less(int64_t a, int64_t b, ElementType type) {
  return (a ^ order_bias(type)) < (b ^ order_bias(type));
}

/// A type's lowest or highest value, as it reads back.
template <class Wide>
Wide extreme(ElementType type, bool highest) {
  alignas(8) std::array<std::byte, 8> stored{};
  const double infinity = std::numeric_limits<double>::infinity();
  const double wanted = highest ? infinity : type == ElementType::boolean ? 0 : -infinity;
  const TensorView view{type, {}, stored.data()};
  write_elements(&wanted, 1, view, 0);
  return element_at<Wide>(view, 0);
}

template <class Wide, class Wrapping>
Wide fold(Reduction reduction, Wide total, Wide x, ElementType type) {
  const auto sum = static_cast<Wrapping>(total);
  const auto term = static_cast<Wrapping>(x);
  switch (reduction) {
    case Reduction::min:
      return less(x, total, type) || x != x ? x : total;
    case Reduction::max:
      return less(total, x, type) || x != x ? x : total;
    case Reduction::product:
      return static_cast<Wide>(sum * term);
    case Reduction::l1:
      return static_cast<Wide>(less(x, Wide{0}, type) ? sum - term : sum + term);
    case Reduction::l2:
    case Reduction::sum_square:
      return static_cast<Wide>(sum + term * term);
    default:
      return static_cast<Wide>(sum + term);
  }
}

template <class Wide, class Wrapping>
Tensor fold_all(const Invocation& call, Reduction reduction) {
  const TensorView& input = call.inputs[0];
  const size_t rank = input.shape.size();
  const PerAxis<bool> reduced = reduced_axes(call.attributes, call.integers(1), rank);
  Shape kept = input.shape;
  for (size_t axis = 0; axis < rank; ++axis) kept[axis] = reduced[axis] ? 1 : kept[axis];

  Tensor totals(call.allocator,
                std::is_integral_v<Wide> ? ElementType::int64 : ElementType::float64, kept);
  const bool is_extreme = reduction == Reduction::min || reduction == Reduction::max;
  std::fill_n(totals.as<Wide>(), totals.size(),
              is_extreme ? extreme<Wide>(input.type, reduction == Reduction::min)
                         : Wide(reduction == Reduction::product ? 1 : 0));

  const StridedWalk walk(input.shape, {dense_strides(input.shape), broadcast_strides(kept, rank)});
  std::array<Wide, 256> block{};
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    Wide* total = totals.as<Wide>() + at[1];
    for (size_t first = 0; first < walk.row_length(); first += block.size()) {
      const size_t count = std::min(block.size(), walk.row_length() - first);
      read_elements(input, at[0] + static_cast<ptrdiff_t>(first), 1, count, block.data());
      for (size_t i = 0; i < count; ++i, total += walk.steps()[1]) {
        *total = fold<Wide, Wrapping>(reduction, *total, block[i], input.type);
      }
    }
  });
  return totals;
}

void reduce_by(const Invocation& call, Reduction reduction) {
  const bool is_finished = reduction != Reduction::mean && reduction != Reduction::l2;
  const bool in_floats = is_floating(call.output().type) || !is_finished;
  const Tensor totals =
      (in_floats ? fold_all<double, double> : fold_all<int64_t, uint64_t>)(call, reduction);
  if (!is_finished) {
    const size_t count = call.inputs[0].size() / totals.size();
    for (double& total : std::span(totals.as<double>(), totals.size())) {
      total = reduction == Reduction::mean ? total / static_cast<double>(count) : std::sqrt(total);
    }
  }
  convert(totals.view(), call.output());
}

template <Reduction kReduction>
void reduce(const Invocation& call) {
  reduce_by(call, kReduction);
}

void position_type(const Inference& node) { node.outputs[0].type = ElementType::int64; }

void position_shape(const Inference& node) {
  const Dims& shape = node.shape(0);
  const int64_t axis = node.attributes.integer("axis", 0);
  if (shape[resolve_axis(axis, shape.size())].is(0)) reject({"axis ", axis, " is empty"});
  set_reduced_shape(node, axis_set(Shape{axis}, shape.size()));
}

template <class Wide>
void find_positions(const Invocation& call, bool of_max) {
  const TensorView& input = call.inputs[0];
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), input.shape.size());
  const auto [outer, length, inner] = AxisSplit(input.shape, axis, axis + 1);
  const bool takes_last = call.attributes.flag("select_last_index");
  for (size_t line = 0; line < outer * inner; ++line) {
    const size_t first = line / inner * length * inner + line % inner;
    Wide best = element_at<Wide>(input, first);
    size_t position = 0;
    for (size_t i = 1; i < length; ++i) {
      const Wide x = element_at<Wide>(input, first + i * inner);
      if ((of_max ? less(best, x, input.type) : less(x, best, input.type)) ||
          (takes_last && x == best)) {
        best = x;
        position = i;
      }
    }
    call.output().as<int64_t>()[line] = static_cast<int64_t>(position);
  }
}

template <bool kOfMax>
void positions(const Invocation& call) {
  (is_floating(call.inputs[0].type) ? find_positions<double> : find_positions<int64_t>)(call,
                                                                                        kOfMax);
}

constexpr Operator reduction(std::string_view name, void (*run)(const Invocation&)) {
  return {name, 1, 2, like_first, reduce_shape, run, 0, 0b10, 1, {"axes"}};
}

constexpr std::array kOperators{
    reduction("ReduceSum", reduce<Reduction::sum>),
    reduction("ReduceMean", reduce<Reduction::mean>),
    reduction("ReduceProd", reduce<Reduction::product>),
    reduction("ReduceMin", reduce<Reduction::min>),
    reduction("ReduceMax", reduce<Reduction::max>),
    reduction("ReduceL1", reduce<Reduction::l1>),
    reduction("ReduceL2", reduce<Reduction::l2>),
    reduction("ReduceSumSquare", reduce<Reduction::sum_square>),
    Operator{"ArgMax", 1, 1, position_type, position_shape, positions<true>},
    Operator{"ArgMin", 1, 1, position_type, position_shape, positions<false>},
};

}  // namespace

std::span<const Operator> reduce_operators() { return kOperators; }

}  // namespace twinfer::engine
