// Sums and extremes over neighbouring axes.
#include <cmath>

#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/reduce/reduce.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

// A long fold is cut into runs, whose totals are then folded in turn. That keeps a sum accurate,
// and lets threads share it without changing its bits.
constexpr size_t kRowRun = 2048;
constexpr size_t kColumnRun = 64;
/// A run of so many columns stays in the L1 cache.
constexpr size_t kColumnsAtOnce = 128;

class ReduceLayer final : public JobLayer<ReduceLayer> {
 public:
  ReduceLayer(const Cpu& cpu, Reduction reduction, Fold fold, size_t first_axis, size_t end_axis,
              bool folds_rows)
      : cpu_(cpu),
        reduction_(reduction),
        fold_(fold),
        first_axis_(first_axis),
        end_axis_(end_axis),
        folds_rows_(folds_rows) {}

 private:
  friend JobLayer;

  struct Job {
    Job(const ReduceLayer& layer, const Operands& operands, Scratch& scratch)
        : split(operands.inputs[0].shape, layer.first_axis_, layer.end_axis_) {
      size_t length = split.length;
      for (float*& buffer : totals) {
        length = ceil_div(length, layer.run_length());
        buffer = scratch.take<float>(length > 1 ? uint64_t{split.outer} * length * split.inner : 0);
      }
    }

    AxisSplit split;
    std::array<float*, 2> totals{};  // The rounds take turns in these.
  };

  [[nodiscard]] size_t run_length() const { return folds_rows_ ? kRowRun : kColumnRun; }

  void run_job(const Job& job, const Operands& operands) const {
    auto* const out = operands.output().as<float>();
    const float* in = operands.inputs[0].as<float>();
    AxisSplit split = job.split;
    for (size_t round = 0; in != out; ++round) {
      const size_t runs = std::max<size_t>(ceil_div(split.length, run_length()), 1);
      float* const to = runs == 1 ? out : job.totals[round % 2];
      fold_runs(round > 0 && fold_ == Fold::squares ? Fold::sum : fold_, in, split, runs, to);
      in = to;
      split.length = runs;
    }
    const size_t count = operands.output().size();
    const auto length = static_cast<float>(job.split.length);
    if (reduction_ == Reduction::mean)
      cpu_.kernels().combine(Binary::divide, {out, 1}, {&length, 0}, out, count);
    if (reduction_ == Reduction::l2) cpu_.kernels().evaluate(Unary::sqrt, out, out, count);
  }

  void fold_runs(Fold fold, const float* in, const AxisSplit& split, size_t runs,
                 float* out) const {
    const size_t strips = ceil_div(split.inner, kColumnsAtOnce);
    const auto fold_range = [&](size_t begin, size_t end) {
      size_t outer = begin / strips / runs;
      size_t run = begin / strips % runs;
      size_t column = begin % strips * kColumnsAtOnce;
      for (size_t left = end - begin; left > 0; --left) {
        const size_t first = run * run_length();
        const size_t count = std::min(run_length(), split.length - first);
        const float* from = in + (outer * split.length + first) * split.inner + column;
        float* to = out + (outer * runs + run) * split.inner + column;
        const size_t columns = std::min(kColumnsAtOnce, split.inner - column);
        if (folds_rows_) {
          *to = cpu_.kernels().fold_row(fold, from, count);
        } else {
          if (fold == Fold::squares) std::fill_n(to, columns, 0.F);
          cpu_.kernels().fold_columns(fold, {from, count, columns, split.inner, to});
        }
        column += kColumnsAtOnce;
        if (column < split.inner) continue;
        column = 0;
        if (++run == runs) run = 0, ++outer;
      }
    };
    cpu_.for_work(uint64_t{split.outer} * split.length * split.inner * kOperationsPerElement / 2)
        .for_ranges(split.outer * runs * strips, fold_range);
  }

  Cpu cpu_;
  Reduction reduction_;
  Fold fold_;
  size_t first_axis_;
  size_t end_axis_;
  bool folds_rows_;  // It decides bits, so it follows from the file and not from a run's shapes.
};

struct FoldedReduction {
  const char* op;
  Reduction reduction;
  Fold fold;
};

constexpr auto kFoldedReductions = std::to_array<FoldedReduction>({
    {"ReduceSum", Reduction::sum, Fold::sum},
    {"ReduceMean", Reduction::mean, Fold::sum},
    {"ReduceMax", Reduction::max, Fold::maximum},
    {"ReduceMin", Reduction::min, Fold::minimum},
    {"ReduceSumSquare", Reduction::sum_square, Fold::squares},
    {"ReduceL2", Reduction::l2, Fold::squares},
});

}  // namespace

std::unique_ptr<Layer> make_reduce(const Node& node, const Cpu& cpu) {
  for (const auto& [op, reduction, fold] : kFoldedReductions) {
    const auto reduced = is(&node, op) ? constant_reduced_axes(node) : std::nullopt;
    if (!reduced) continue;
    const auto* first = std::ranges::find(*reduced, true);
    const auto* end = std::find(first, reduced->end(), false);
    if (std::find(end, reduced->end(), true) != reduced->end()) return nullptr;
    const auto end_axis = static_cast<size_t>(end - reduced->begin());
    const bool folds_rows =
        first != end && product(std::span(*node.inputs[0]->info.shape).subspan(end_axis)).is(1);
    return std::make_unique<ReduceLayer>(
        cpu, reduction, fold, static_cast<size_t>(first - reduced->begin()), end_axis, folds_rows);
  }
  return nullptr;
}

}  // namespace twinfer::engine
