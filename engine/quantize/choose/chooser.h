#pragma once

#include "engine/quantize/choose/channel_groups.h"
#include "engine/quantize/choose/fragile_layers.h"
#include "engine/quantize/choose/int8_activations.h"

namespace twinfer::engine::quant {

/// Makes the decisions for one model and recipe. Its arguments must outlive it, and it must outlive
/// what it returns.
class Chooser {
 public:
  /// `profile` may be null. Throws if the recipe needs one, or does not fit the model.
  Chooser(const FloatModel& model, const Profile* profile, const Recipe& recipe,
          bool will_be_measured);

  [[nodiscard]] const Ladder& ladder() const { return ladder_; }
  /// The narrowest that the layers may be.
  [[nodiscard]] const Widths& first_widths() const { return protection_.widths; }
  [[nodiscard]] Decisions decide(const Widths& widths);

 private:
  void read_profile(size_t index);
  void pool_shared_channels();
  [[nodiscard]] LayerDecision decide_form(size_t layer, const Widths& widths) const;
  /// Null if there is no profile, or the samples never reached a subgraph's value.
  [[nodiscard]] const ValueStatistics* statistics_of(const Value& value,
                                                     bool is_nested = false) const;
  Range range_of(const Value& value);

  /// Gives gains to the int8 layers that share an input, if they are worth a multiplication.
  void equalize_input(Decisions& decisions, std::span<const size_t> readers);
  void equalize_group(Decisions& decisions, const ChannelGroup& group,
                      const Int8Activations& activations);
  void round_float_outputs(Decisions& decisions);

  const FloatModel& model_;
  const Profile* profile_;
  const Recipe& recipe_;
  Ladder ladder_;
  Protection protection_;
  std::vector<std::vector<ChannelStatistics>> channels_;  // Of each layer's input, if known.
  std::vector<bool> has_finite_input_;
  std::vector<bool> float_nodes_;
  std::map<const Value*, Range> ranges_;  // Those chosen so far.
};

}  // namespace twinfer::engine::quant
