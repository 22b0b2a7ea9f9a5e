#pragma once

#include "engine/quantize/choose/chooser.h"
#include "engine/quantize/choose/widening.h"
#include "engine/quantize/measure/examiner.h"

namespace twinfer::engine::quant {

/// Finds the fewest layers to widen for a model to keep its answers.
struct WidthSearch {
  /// If that cannot be done within the mode's limit on size, it settles for what can, as long as
  /// the model stays usable.
  [[nodiscard]] Widths meet_standard();
  /// At any size. Throws if even float misses it.
  [[nodiscard]] Widths meet_budget(bool allows_poor);

  const FloatModel& model;
  Chooser& chooser;
  WeightStore& store;
  const Examiner& examiner;
  const Standard& standard;
  const Progress& progress;

 private:
  using Test = FunctionRef<bool(const OutputErrors&)>;

  [[nodiscard]] Graph graph_at(const Widths& widths);
  [[nodiscard]] Widths after(std::span<const WideningStep> steps) const;
  [[nodiscard]] std::vector<WideningStep> rank_steps();
  /// The test must pass after all the steps, and fail after none.
  [[nodiscard]] Widths take_fewest(std::span<const WideningStep> steps, Test passes);
};

}  // namespace twinfer::engine::quant
