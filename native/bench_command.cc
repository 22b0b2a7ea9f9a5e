#include <algorithm>
#include <chrono>
#include <functional>

#include "native/commands.h"
#include "native/input_files.h"

namespace twinfer::cli {
namespace {

using Clock = std::chrono::steady_clock;
using experimental::TracedStep;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::vector<double> sorted_run_times(const Session& session, Bindings& bindings, int runs) {
  std::vector<double> times(static_cast<size_t>(runs));
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    session.run(bindings);
    time = milliseconds_since(start);
  }
  std::ranges::sort(times);
  return times;
}

std::vector<TracedStep> best_step_times(const Session& session, Bindings& bindings, int runs) {
  std::vector<TracedStep> best = experimental::run_traced(session, bindings);
  for (int run = 1; run < runs; ++run) {
    const std::vector<TracedStep> steps = experimental::run_traced(session, bindings);
    for (size_t i = 0; i < std::min(best.size(), steps.size()); ++i) {
      best[i].milliseconds = std::min(best[i].milliseconds, steps[i].milliseconds);
    }
  }
  return best;
}

std::vector<OperatorTotal> totals_by_operator(const std::vector<TracedStep>& steps) {
  std::vector<OperatorTotal> totals;
  for (const TracedStep& step : steps) {
    auto total = std::ranges::find(totals, step.op, &OperatorTotal::op);
    if (total == totals.end()) total = totals.insert(total, {.op = step.op});
    ++total->steps;
    total->milliseconds += step.milliseconds;
  }
  std::ranges::stable_sort(totals, std::greater{}, &OperatorTotal::milliseconds);
  return totals;
}

}  // namespace

Report bench_command(const Arguments& arguments) {
  const Runtime runtime;
  const Clock::time_point start = Clock::now();
  const Session session = runtime.load_file(arguments.model.value(), arguments.session);
  BenchReport report{.session = session,
                     .runs = arguments.runs,
                     .warmup = arguments.warmup,
                     .load_ms = milliseconds_since(start)};
  Bindings bindings = bind_input_files(runtime, session, arguments.inputs);

  for (int run = 0; run < arguments.warmup; ++run) session.run(bindings);
  const std::vector<double> times = sorted_run_times(session, bindings, arguments.runs);
  report.best_ms = times.front();
  report.median_ms = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;

  if (arguments.profile) run_profiled(session, bindings, *arguments.profile);
  // Tracing hashes every step's output, so these runs are kept apart from the timed ones.
  if (arguments.layers) {
    const std::vector<TracedStep> steps = best_step_times(session, bindings, arguments.runs);
    report.layers = LayerTimes{steps, totals_by_operator(steps)};
  }
  return report;
}

}  // namespace twinfer::cli
