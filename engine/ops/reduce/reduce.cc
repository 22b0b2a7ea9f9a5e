// The Reduce family, CumSum, CumProd, ArgMax and ArgMin. Each folds its elements in index order.
#include "engine/ops/reduce/reduce.h"

#include <cmath>
#include <limits>

#include "engine/core/strided_walk.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"

namespace twinfer::engine {
namespace {

PerAxis<bool> reduced_axes(const Attributes& attributes, ShapeView axes, size_t rank) {
  PerAxis<bool> reduced(rank, axes.empty() && !attributes.flag("noop_with_empty_axes"));
  for (const int64_t axis : axes) reduced[resolve_axis(axis, rank)] = true;
  return reduced;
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
  } else if (const auto listed = node.integers(1); listed && listed->size() <= rank) {
    node.set_rank(rank - listed->size());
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

/// The total of no elements.
template <class Wide>
Wide identity_of(Reduction reduction, ElementType type) {
  if (reduction == Reduction::log_sum_exp) return extreme<Wide>(ElementType::float64, false);
  if (reduction == Reduction::min || reduction == Reduction::max) {
    return extreme<Wide>(type, reduction == Reduction::min);
  }
  return reduction == Reduction::product ? 1 : 0;
}

/// log(exp(a) + exp(b)), without overflow. Equal infinities must not be subtracted.
double log_add_exp(double a, double b) {
  return (a < b ? b : a) + math::log1p(math::exp(a == b ? 0 : -std::fabs(a - b)));
}

template <class Wide>
Wide fold_as(Reduction reduction, Wide total, Wide x, ElementType type) {
  using Wrapping = std::conditional_t<std::is_integral_v<Wide>, uint64_t, double>;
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
    case Reduction::log_sum_exp:
      if constexpr (std::is_floating_point_v<Wide>) return log_add_exp(total, x);
      [[fallthrough]];
    default:
      return static_cast<Wide>(sum + term);
  }
}

template <class Wide>
Tensor fold_all(const Invocation& call, Reduction reduction) {
  const TensorView& input = call.inputs[0];
  const size_t rank = input.shape.size();
  const PerAxis<bool> reduced = reduced_axes(call.attributes, call.integers(1), rank);
  Shape kept = input.shape;
  for (size_t axis = 0; axis < rank; ++axis) kept[axis] = reduced[axis] ? 1 : kept[axis];

  Tensor totals(call.allocator,
                std::is_integral_v<Wide> ? ElementType::int64 : ElementType::float64, kept);
  std::fill_n(totals.as<Wide>(), totals.size(), identity_of<Wide>(reduction, input.type));

  const StridedWalk walk(input.shape, {dense_strides(input.shape), broadcast_strides(kept, rank)});
  std::array<Wide, 256> block{};
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    Wide* total = totals.as<Wide>() + at[1];
    for (size_t first = 0; first < walk.row_length(); first += block.size()) {
      const size_t count = std::min(block.size(), walk.row_length() - first);
      read_elements(input, at[0] + static_cast<ptrdiff_t>(first), 1, count, block.data());
      for (size_t i = 0; i < count; ++i, total += walk.steps()[1]) {
        *total = fold_as(reduction, *total, block[i], input.type);
      }
    }
  });
  return totals;
}

void reduce_by(const Invocation& call, Reduction reduction) {
  const bool is_fractional = reduction == Reduction::mean || reduction == Reduction::l2 ||
                             reduction == Reduction::log_sum || reduction == Reduction::log_sum_exp;
  const bool in_floats = is_floating(call.output().type) || is_fractional;
  const Tensor totals = (in_floats ? fold_all<double> : fold_all<int64_t>)(call, reduction);
  if (is_fractional) {
    const size_t count = call.inputs[0].size() / totals.size();
    for (double& total : std::span(totals.as<double>(), totals.size())) {
      if (reduction == Reduction::mean) total /= static_cast<double>(count);
      if (reduction == Reduction::l2) total = std::sqrt(total);
      if (reduction == Reduction::log_sum) total = math::log(total);
    }
  }
  convert(totals.view(), call.output());
}

template <Reduction kReduction>
void reduce(const Invocation& call) {
  reduce_by(call, kReduction);
}

void cumulative_type(const Inference& node) {
  if (node.type(0) == ElementType::boolean) reject({"it takes numbers, not bool"});
  require_index_type(node, 1, "the axis");
  like_first(node);
}

void cumulative_shape(const Inference& node) {
  require_scalar(node, 1, "the axis");
  if (const Tensor& axis = node.inputs[1]->constant) {
    resolve_axis(index_at(axis.view(), 0), node.shape(0).size());
  }
  same_shape(node);
}

template <class Wide>
void accumulate_as(const Invocation& call, Reduction reduction) {
  const TensorView& input = call.inputs[0];
  const Lines lines(input.shape, index_at(call.inputs[1], 0));
  const bool is_exclusive = call.attributes.flag("exclusive");
  const bool is_reversed = call.attributes.flag("reverse");
  const Tensor totals = converted(
      call.allocator, input, std::is_integral_v<Wide> ? ElementType::int64 : ElementType::float64);
  for (size_t line = 0; line < lines.count; ++line) {
    Wide* first = totals.as<Wide>() + lines.first(line);
    Wide total = identity_of<Wide>(reduction, input.type);
    for (size_t i = 0; i < lines.length; ++i) {
      Wide& x = first[(is_reversed ? lines.length - 1 - i : i) * lines.step];
      const Wide next = i == 0 ? x : fold_as(reduction, total, x, input.type);
      x = is_exclusive ? total : next;
      total = next;
    }
  }
  convert(totals.view(), call.output());
}

template <Reduction kReduction>
void accumulate(const Invocation& call) {
  (is_floating(call.output().type) ? accumulate_as<double> : accumulate_as<int64_t>)(call,
                                                                                     kReduction);
}

void log_cumulative_shape(const Inference& node) {
  resolve_axis(node.attributes.integer("axis", 0), node.shape(0).size());
  same_shape(node);
}

void accumulate_exponentials(const Invocation& call) {
  const Lines lines(call.inputs[0].shape, call.attributes.integer("axis", 0));
  const Tensor totals = call.widened(0);
  for (size_t line = 0; line < lines.count; ++line) {
    double* const x = totals.as<double>() + lines.first(line);
    for (size_t i = 1; i < lines.length; ++i)
      x[i * lines.step] = log_add_exp(x[(i - 1) * lines.step], x[i * lines.step]);
  }
  convert(totals.view(), call.output());
}

void position_type(const Inference& node) { node.outputs[0].type = ElementType::int64; }

void position_shape(const Inference& node) {
  const Dims& shape = node.shape(0);
  const int64_t axis = node.attributes.integer("axis", 0);
  if (shape[resolve_axis(axis, shape.size())].is(0)) reject({"axis ", axis, " is empty"});
  set_reduced_shape(node, axis_set(Shape{axis}, shape.size()));
}

template <class Wide>
size_t position_as(Extreme wanted, const TensorView& tensor, const Lines& lines, size_t line) {
  std::array<Wide, 64> block{};
  Wide best = element_at<Wide>(tensor, lines.first(line));
  size_t position = 0;
  for (size_t done = 0; done < lines.length; done += block.size()) {
    const size_t count = std::min(block.size(), lines.length - done);
    read_elements(tensor, static_cast<ptrdiff_t>(lines.first(line) + done * lines.step),
                  static_cast<ptrdiff_t>(lines.step), count, block.data());
    for (size_t i = 0; i < count; ++i) {
      const Wide x = block[i];
      if ((wanted.is_max ? less(best, x, tensor.type) : less(x, best, tensor.type)) ||
          (wanted.is_last && x == best)) {
        best = x;
        position = done + i;
      }
    }
  }
  return position;
}

template <bool kOfMax>
void positions(const Invocation& call) {
  const Lines lines(call.inputs[0].shape, call.attributes.integer("axis", 0));
  const Extreme wanted{kOfMax, call.attributes.flag("select_last_index")};
  for (size_t line = 0; line < lines.count; ++line) {
    call.output().as<int64_t>()[line] =
        static_cast<int64_t>(position_of(wanted, call.inputs[0], lines, line));
  }
}

constexpr Operator reduction(OperatorNames name, void (*run)(const Invocation&)) {
  return {name, 1, 2, like_first, reduce_shape, run, 0, 0b10, 1, {"axes"}};
}

constexpr std::array kOperators{
    reduction({"ReduceSum", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::sum>),
    reduction({"ReduceMean", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::mean>),
    reduction({"ReduceProd", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::product>),
    reduction({"ReduceMin", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::min>),
    reduction({"ReduceMax", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::max>),
    reduction({"ReduceL1", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::l1>),
    reduction({"ReduceL2", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::l2>),
    reduction({"ReduceSumSquare", "axes keepdims noop_with_empty_axes"},
              reduce<Reduction::sum_square>),
    reduction({"ReduceLogSum", "axes keepdims noop_with_empty_axes"}, reduce<Reduction::log_sum>),
    reduction({"ReduceLogSumExp", "axes keepdims noop_with_empty_axes"},
              reduce<Reduction::log_sum_exp>),
    Operator{{"CumSum", "exclusive reverse"},
             2,
             2,
             cumulative_type,
             cumulative_shape,
             accumulate<Reduction::sum>},
    Operator{{"CumProd", "exclusive reverse"},
             2,
             2,
             cumulative_type,
             cumulative_shape,
             accumulate<Reduction::product>},
    Operator{{"ArgMax", "axis keepdims select_last_index"},
             1,
             1,
             position_type,
             position_shape,
             positions<true>},
    Operator{{"ArgMin", "axis keepdims select_last_index"},
             1,
             1,
             position_type,
             position_shape,
             positions<false>},
};

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"LogCumSumExp", "axis"}, 1, 1, all_floating, log_cumulative_shape, accumulate_exponentials},
});

}  // namespace

std::optional<PerAxis<bool>> constant_reduced_axes(const Node& node) {
  const Value* axes = node.input(1);
  if (!node.inputs[0]->info.shape || (axes && !axes->info.constant)) return std::nullopt;
  std::vector<int64_t> listed(axes ? axes->info.constant.size() : 0);
  if (axes) read_elements(axes->info.constant.view(), 0, 1, listed.size(), listed.data());
  return reduced_axes(node.attributes, listed, node.inputs[0]->info.shape->size());
}

double fold(Reduction reduction, double total, double x, ElementType type) {
  return fold_as(reduction, total, x, type);
}

int64_t fold(Reduction reduction, int64_t total, int64_t x, ElementType type) {
  return fold_as(reduction, total, x, type);
}

size_t position_of(Extreme extreme, const TensorView& tensor, const Lines& lines, size_t line) {
  return (is_floating(tensor.type) ? position_as<double> : position_as<int64_t>)(extreme, tensor,
                                                                                 lines, line);
}

std::span<const Operator> reduce_operators() { return kOperators; }
std::span<const Operator> rare_reduce_operators() { return kRareOperators; }

}  // namespace twinfer::engine
