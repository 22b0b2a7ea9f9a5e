#pragma once

#include "engine/quant/channel_groups.h"
#include "engine/quant/placement.h"

namespace twinfer::engine::quant {

/// Makes plans for one model and recipe. Its arguments outlive it and its plans.
class Planner {
 public:
  /// `profile` may be null. Throws if the recipe needs one, or does not fit the model.
  Planner(const FloatModel& model, const Profile* profile, const Recipe& recipe);

  /// The layers that the recipe quantizes.
  [[nodiscard]] std::vector<size_t> candidates() const;
  /// The recipe's plan, but with these layers in float for the error budget's sake.
  [[nodiscard]] Plan plan(std::span<const size_t> spared = {});

 private:
  [[nodiscard]] LayerPlan choose_form(const Layer& layer, bool is_kept_float) const;
  /// Null if there is no profile.
  [[nodiscard]] const ValueStatistics* statistics_of(const Value& value) const;
  Range range_of(const Value& value);

  /// Gives gains to the int8 layers that share an input, if they are worth a multiplication.
  void equalize_input(Plan& plan, std::span<const size_t> readers);
  void equalize_group(Plan& plan, const ChannelGroup& group, const Placement& placement);

  const FloatModel& model_;
  const Profile* profile_;
  const Recipe& recipe_;
  std::vector<LayerPlan> layers_;
  std::vector<bool> float_nodes_;
  std::vector<std::optional<Range>> ranges_;  // Those chosen so far, by the values' ids.
};

}  // namespace twinfer::engine::quant
