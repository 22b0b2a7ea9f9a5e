#include "engine/quantize/measure/timing.h"

#include <numeric>

#include "engine/execute/run.h"

namespace twinfer::engine::quant {
namespace {

/// The milliseconds up to the end of each step, from the last, and then to the end of the run.
using Laps = std::vector<double>;

double total_of(const Laps& laps) { return std::accumulate(laps.begin(), laps.end(), 0.0); }

Laps time_steps(const Calibrator& calibrator, InlineGraph& graph,
                const Calibrator::Sample& sample) {
  const Platform& platform = calibrator.runtime()->platform();
  Laps laps;
  double last = platform.milliseconds();
  const auto end_lap = [&] {
    const double now = platform.milliseconds();
    laps.push_back(now - last);
    last = now;
  };
  PlaceholderBindings bindings = calibrator.bind(graph, sample);
  Run(graph, bindings, {}, {.occasion = sample.number})
      .finish([&](const Executor& /*executor*/, double /*milliseconds*/) { end_lap(); });
  end_lap();
  return laps;
}

/// Whole runs are compared, since a browser's clock is too coarse for single steps.
Laps best_run(const Calibrator& calibrator, InlineGraph& graph, const Calibrator::Sample& sample) {
  // The first run plans, and touches new memory.
  constexpr int kFewestRuns = 3;
  constexpr int kMostRuns = 20;
  constexpr double kEnoughMilliseconds = 300;
  Laps best;
  double spent = 0;
  for (int runs = 0; runs < kFewestRuns || (runs < kMostRuns && spent < kEnoughMilliseconds);
       ++runs) {
    const Laps laps = time_steps(calibrator, graph, sample);
    spent += total_of(laps);
    if (runs == 0 || total_of(laps) < total_of(best)) best = laps;
  }
  return best;
}

}  // namespace

double time_run(const Calibrator& calibrator, const Graph& graph,
                const Calibrator::Sample& sample) {
  SessionOptions options = calibrator.options();
  options.reproducible = false;
  const uint64_t part = std::max(calibrator.working_bytes() / 2, Calibrator::kPackedBytes);
  Laps best;
  for (uint64_t first = 0, all = 1; first < all; first += part) {
    InlineGraph loaded(calibrator.runtime(), options);
    loaded.pack_only({first, first + part});
    loaded.load({graph.clone()});
    const Laps laps = best_run(calibrator, loaded, sample);
    all = loaded.context().packing.counted;
    best.resize(laps.size(), std::numeric_limits<double>::infinity());
    for (size_t step = 0; step < laps.size(); ++step) best[step] = std::min(best[step], laps[step]);
  }
  return total_of(best);
}

}  // namespace twinfer::engine::quant
