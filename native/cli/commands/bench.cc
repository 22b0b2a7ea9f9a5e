#include <algorithm>
#include <chrono>
#include <functional>

#include "native/cli/commands/commands.h"
#include "native/cli/commands/trial_inputs.h"

namespace twinfer::cli {
namespace {

using Clock = std::chrono::steady_clock;
using experimental::InspectedStep;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::vector<double> sorted_run_times(const Session& session, Bindings& bindings, size_t runs,
                                     Progress& progress, const char* stage) {
  std::vector<double> times(runs);
  for (size_t run = 0; run < runs; ++run) {
    progress.update(stage, run, runs);
    const Clock::time_point start = Clock::now();
    session.run(bindings);
    times[run] = milliseconds_since(start);
  }
  std::ranges::sort(times);
  return times;
}

std::vector<InspectedStep> best_step_times(const Session& session, Bindings& bindings, size_t runs,
                                           Progress& progress) {
  std::vector<InspectedStep> best = experimental::inspect_run(session, bindings).steps;
  for (size_t run = 1; run < runs; ++run) {
    progress.update("timing layers", run, runs);
    const std::vector<InspectedStep> steps = experimental::inspect_run(session, bindings).steps;
    for (size_t i = 0; i < std::min(best.size(), steps.size()); ++i)
      best[i].milliseconds = std::min(best[i].milliseconds, steps[i].milliseconds);
  }
  return best;
}

void add(Work& total, const Work& part) {
  total.milliseconds += part.milliseconds;
  total.operations += part.operations;
  total.milliseconds_at_peak += part.milliseconds_at_peak;
}

LayerTimes total_up(const std::vector<InspectedStep>& steps,
                    const std::optional<experimental::Peak>& peak) {
  LayerTimes layers{.peak = peak};
  std::vector<OperatorTotal>& totals = layers.operators;
  for (const InspectedStep& step : steps) {
    Work work{step.milliseconds, step.operations};
    if (peak) {
      work.milliseconds_at_peak = 1e3 * static_cast<double>(step.operations) /
                                  (step.multiplies_integers ? peak->integers : peak->floats);
    }
    layers.steps.push_back({step, work});
    auto total = std::ranges::find(totals, step.op, &OperatorTotal::op);
    if (total == totals.end()) total = totals.insert(total, {.op = step.op});
    ++total->steps;
    add(total->work, work);
    add(layers.total, work);
  }
  std::ranges::stable_sort(totals, std::greater{},
                           [](const OperatorTotal& total) { return total.work.milliseconds; });
  return layers;
}

}  // namespace

Report bench_command(const Arguments& arguments) {
  const Runtime runtime;
  const Clock::time_point start = Clock::now();
  const Session session = runtime.load_file(arguments.model.value(), arguments.session);
  const double load_ms = milliseconds_since(start);
  const TrialInputs inputs(runtime, session, arguments);
  BenchReport report{session, inputs.made_up, arguments.runs, arguments.warmup, load_ms};
  Bindings bindings = bind_feeds(session, inputs.all);

  const auto runs = static_cast<size_t>(arguments.runs);
  Progress progress(std::min(arguments.progress, Progress::Shown::on_terminal));
  const std::vector<double> times = inputs.attempt([&] {
    sorted_run_times(session, bindings, static_cast<size_t>(arguments.warmup), progress,
                     "warming up");
    return sorted_run_times(session, bindings, runs, progress, "timing");
  });
  report.best_ms = times.front();
  report.median_ms = (times[(runs - 1) / 2] + times[runs / 2]) / 2;

  if (arguments.profile) run_profiled(session, bindings, *arguments.profile);
  if (arguments.layers) {
    const std::vector<InspectedStep> steps = best_step_times(session, bindings, runs, progress);
    report.layers = total_up(steps, session.backend() == "cpu"
                                        ? std::optional(experimental::measure_peak(session))
                                        : std::nullopt);
  }
  return report;
}

}  // namespace twinfer::cli
