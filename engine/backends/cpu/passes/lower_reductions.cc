#include <cmath>

#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/reduce/reduce.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

/// With a larger window, a slice for each of its places would take too many nodes.
constexpr int64_t kMostResponseWindow = 15;

/// A kernel folds neighbouring axes, so each further run of those is reduced beforehand.
void split_by_runs(Rewriter& rewriter, const Node& node) {
  const auto reduced = constant_reduced_axes(node);
  if (!reduced) return;
  std::vector<Shape> runs;
  for (size_t axis = 0; axis < reduced->size(); ++axis) {
    if (!(*reduced)[axis]) continue;
    if (axis == 0 || !(*reduced)[axis - 1]) runs.emplace_back();
    runs.back().push_back(static_cast<int64_t>(axis));
  }
  if (runs.size() < 2) return;
  // From the last, so that the axes before it keep their numbers.
  Value* x = node.inputs[0];
  for (; runs.size() > 1; runs.pop_back())
    x = rewriter.emit(node.op->name, {x, rewriter.integers(runs.back())}, node.attributes);
  rewriter.redefine(is(&node, "ReduceSumSquare") ? "ReduceSum" : node.op->name,
                    {x, rewriter.integers(runs[0])}, node.attributes);
}

/// PyTorch writes a group normalization as that of instances, between two reshapes.
void fuse_group_norm(Rewriter& rewriter, Node& node) {
  const Node* norm = sole_producer(node.inputs[0], "InstanceNormalization");
  const Node* grouping = norm ? sole_producer(norm->inputs[0], "Reshape") : nullptr;
  if (!grouping || !node.output()->info.shape || !is_float_tensor(grouping->inputs[0])) return;
  const Dims& image = *grouping->inputs[0]->info.shape;
  const Dims& grouped = *grouping->output()->info.shape;
  if (image.size() < 3 || !always_equal(image, *node.output()->info.shape) ||
      !always_equal(image[0], grouped[0]) || !image[1].is_constant() || !grouped[1].is_constant() ||
      grouped[1].is(0) || image[1].value() % grouped[1].value() != 0) {
    return;
  }
  node.opset = 18;  // Whose parameters are for each group.
  node.name = norm->name;
  rewriter.redefine("GroupNormalization", {grouping->inputs[0], norm->inputs[1], norm->inputs[2]},
                    Attributes(norm->attributes).set_integer("num_groups", grouped[1].value()));
}

void lower_lp_norm(Rewriter& rewriter, const Node& node) {
  Value* x = node.inputs[0];
  Value* axes = rewriter.integers({node.attributes.integer("axis", -1)});
  Value* norm = node.attributes.integer("p", 2) == 2
                    ? rewriter.emit("ReduceL2", {x, axes})
                    : rewriter.emit("ReduceSum", {rewriter.emit("Abs", {x}), axes});
  Value* zero = rewriter.scalar(0);
  rewriter.redefine("Where",
                    {rewriter.emit("Equal", {norm, zero}), zero, rewriter.emit("Div", {x, norm})});
}

void lower_local_response(Rewriter& rewriter, const Node& node) {
  const Attributes& attributes = node.attributes;
  const int64_t size = attributes.integer("size");
  if (size > kMostResponseWindow) return;
  Value* x = node.inputs[0];
  Value* axes = rewriter.integers({1});
  Value* squares = rewriter.emit(
      "Pad",
      {rewriter.emit("Mul", {x, x}), rewriter.integers({(size - 1) / 2, size / 2}), nullptr, axes});
  Value* sum = nullptr;
  for (int64_t first = 0; first < size; ++first) {
    Value* end = rewriter.integers({first + 1 < size ? first + 1 - size : INT64_MAX});
    sum =
        rewriter.sum(sum, rewriter.emit("Slice", {squares, rewriter.integers({first}), end, axes}));
  }
  const double scale = attributes.real("alpha", 1e-4F) / static_cast<double>(size);
  Value* base = rewriter.sum(rewriter.emit("Mul", {sum, rewriter.scalar(scale)}),
                             rewriter.scalar(attributes.real("bias", 1)));
  const float power = attributes.real("beta", 0.75F);
  // Two square roots are several times quicker than a power.
  Value* root = power == 0.75F ? rewriter.emit("Sqrt", {base}) : nullptr;
  rewriter.redefine("Div", {x, root ? rewriter.emit("Mul", {root, rewriter.emit("Sqrt", {root})})
                                    : rewriter.emit("Pow", {base, rewriter.scalar(power)})});
}

/// log(1 + x), whose factor makes up for the rounding of that sum.
Value* emit_log1p(Rewriter& rewriter, Value* x) {
  Value* one = rewriter.scalar(1);
  Value* sum = rewriter.sum(x, one);
  Value* factor = rewriter.emit("Div", {x, rewriter.emit("Sub", {sum, one})});
  return rewriter.emit("Where", {rewriter.emit("Equal", {sum, one}), x,
                                 rewriter.emit("Mul", {rewriter.emit("Log", {sum}), factor})});
}

/// About the largest element, so that nothing overflows. That one is counted apart from the others,
/// or it would cost them their digits.
void lower_log_sum_exp(Rewriter& rewriter, const Node& node) {
  const Attributes keeping = Attributes(node.attributes).set_integer("keepdims", 1);
  const auto reduce = [&](const char* op, Value* x) {
    return rewriter.emit(op, {x, node.input(1)}, keeping);
  };
  Value* largest = reduce("ReduceMax", node.inputs[0]);
  Value* gaps = rewriter.emit("Sub", {node.inputs[0], largest});
  Value* zero = rewriter.scalar(0);
  const auto sum_where = [&](Value* at_top, Value* below) {
    return reduce("ReduceSum",
                  rewriter.emit("Where", {rewriter.emit("Equal", {gaps, zero}), at_top, below}));
  };
  Value* ties = rewriter.sum(sum_where(rewriter.scalar(1), zero), rewriter.scalar(-1));
  Value* excess = rewriter.sum(sum_where(zero, rewriter.emit("Exp", {gaps})), ties);
  Value* is_finite =
      rewriter.emit("Less", {rewriter.emit("Abs", {largest}), rewriter.scalar(INFINITY)});
  Value* result = rewriter.emit(
      "Where", {is_finite, rewriter.sum(largest, emit_log1p(rewriter, excess)), largest});
  // Its axes have one element each, which this only drops.
  rewriter.redefine("ReduceMax", {result, node.input(1)}, node.attributes);
}

}  // namespace

void lower_reductions(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, Node& node) {
    if (!node.input(0) || !is_float_tensor(node.inputs[0])) return;
    if (is(&node, "Reshape")) return fuse_group_norm(rewriter, node);
    if (is(&node, "LpNormalization")) return lower_lp_norm(rewriter, node);
    if (is(&node, "LRN")) return lower_local_response(rewriter, node);
    if (is(&node, "ReduceLogSumExp")) return lower_log_sum_exp(rewriter, node);
    if (is(&node, "ReduceLogSum"))
      return rewriter.redefine(
          "Log", {rewriter.emit("ReduceSum", {node.inputs[0], node.input(1)}, node.attributes)});
    if (is(&node, "ReduceL1")) {
      rewriter.redefine("ReduceSum", {rewriter.emit("Abs", {node.inputs[0]}), node.input(1)},
                        node.attributes);
    }
    for (const char* op :
         {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceSumSquare", "ReduceL2"}) {
      if (is(&node, op)) return split_by_runs(rewriter, node);
    }
  });
}

}  // namespace twinfer::engine
