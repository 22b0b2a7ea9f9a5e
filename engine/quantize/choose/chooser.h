#pragma once

#include "engine/quantize/choose/channel_groups.h"
#include "engine/quantize/choose/int8_activations.h"

namespace twinfer::engine::quant {

/// Makes the decisions for one model and recipe. Its arguments must outlive it and what it returns.
class Chooser {
 public:
  /// `profile` may be null. Throws if the recipe needs one, or does not fit the model.
  Chooser(const FloatModel& model, const Profile* profile, const Recipe& recipe);

  /// The layers that the recipe quantizes.
  [[nodiscard]] std::vector<size_t> candidates() const;
  /// What the recipe asks for, except that the `spared` layers stay float to meet the error budget.
  [[nodiscard]] Decisions decide(std::span<const size_t> spared = {});

 private:
  [[nodiscard]] LayerDecision choose_form(const WeightedLayer& layer, bool is_kept_float) const;
  /// Null if there is no profile.
  [[nodiscard]] const ValueStatistics* statistics_of(const Value& value) const;
  Range range_of(const Value& value);

  /// Gives gains to the int8 layers that share an input, if they are worth a multiplication.
  void equalize_input(Decisions& decisions, std::span<const size_t> readers);
  void equalize_group(Decisions& decisions, const ChannelGroup& group,
                      const Int8Activations& activations);

  const FloatModel& model_;
  const Profile* profile_;
  const Recipe& recipe_;
  std::vector<LayerDecision> layers_;
  std::vector<bool> float_nodes_;
  std::vector<std::optional<Range>> ranges_;  // Those chosen so far, by the values' ids.
};

}  // namespace twinfer::engine::quant
