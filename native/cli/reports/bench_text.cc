#include "native/cli/reports/text.h"

namespace twinfer::cli {
namespace {

constexpr size_t kShareBarWidth = 10;

/// Has each row's time before the cells that name it, and its speed after them.
class WorkTable {
 public:
  WorkTable(const LayerTimes& layers, const std::vector<Column>& naming) : layers_(layers) {
    columns_.insert(columns_.end(), naming.begin(), naming.end());
    if (!layers.peak) return;
    columns_.insert(
        columns_.end(),
        {{has_integers(layers) ? "GOP/s" : "GFLOP/s", true}, {"% of peak", true}, {""}});
  }

  static bool has_integers(const LayerTimes& layers) {
    return std::ranges::any_of(layers.steps,
                               [](const TimedStep& each) { return each.step.multiplies_integers; });
  }

  void add(const Work& work, const Row& naming) {
    const double total = layers_.total.milliseconds;
    Row& row = rows_.emplace_back(Row{decimal(work.milliseconds),
                                      decimal(total > 0 ? 100 * work.milliseconds / total : 0, 1)});
    row.insert(row.end(), naming.begin(), naming.end());
    if (!layers_.peak || work.operations == 0 || work.milliseconds <= 0) return;
    const double share = work.milliseconds_at_peak / work.milliseconds;
    row.insert(row.end(),
               {decimal(static_cast<double>(work.operations) / work.milliseconds / 1e6, 1),
                decimal(100 * share, 0), bar(share, kShareBarWidth)});
  }

  [[nodiscard]] std::string text() const { return table(columns_, rows_); }

 private:
  const LayerTimes& layers_;
  std::vector<Column> columns_{{"best ms", true}, {"%", true}};
  std::vector<Row> rows_;
};

std::string peak_line(const LayerTimes& layers) {
  if (!layers.peak) return "";
  const bool has_integers = WorkTable::has_integers(layers);
  return "the peak is " + quantity(layers.peak->floats, "FLOP/s") +
         (has_integers ? ", and " + quantity(layers.peak->integers, "OP/s") + " in int8" : "") +
         "; Winograd skips work, and so can pass it\n";
}

std::string layer_tables(const LayerTimes& layers) {
  WorkTable steps(layers, {{"op"}, {"shape"}, {"node"}});
  for (const auto& [step, work] : layers.steps) {
    const std::string times = step.executions > 1 ? " ×" + std::to_string(step.executions) : "";
    steps.add(work, {(step.within.empty() ? "" : "│ ") + step.op + times, step.shape, step.node});
  }
  WorkTable operators(layers, {{"steps", true}, {"op"}});
  for (const auto& [op, count, work] : layers.operators)
    operators.add(work, {std::to_string(count), op});
  operators.add(layers.total, {std::to_string(layers.steps.size()), "(all)"});
  return steps.text() + "\n" + operators.text() + "\n" + peak_line(layers);
}

}  // namespace

std::string text_of(const BenchReport& report) {
  return (report.layers ? layer_tables(*report.layers) : "") + made_up_line(report.made_up) +
         settings_of(report.session) + "\nbest " + decimal(report.best_ms) + " ms, median " +
         decimal(report.median_ms) + " ms of " + counted(static_cast<size_t>(report.runs), "run") +
         "; loading took " + decimal(report.load_ms) + " ms\n";
}

}  // namespace twinfer::cli
