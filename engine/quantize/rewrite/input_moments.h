#pragma once

#include "engine/quantize/choose/decisions.h"

namespace twinfer::engine::quant {

/// For each weight of a row, in each group in turn, what is known of the number that it multiplies.
/// Without a profile, that is a guess from the norm before the layer, if there is one.
struct InputMoments {
  InputMoments(const WeightedLayer& layer, const LayerDecision& decision);

  std::vector<float> shrinks;    // One over its gain.
  std::vector<double> means;     // As far as the bias can make up for them.
  std::vector<double> energies;  // The mean square of the rest.
};

}  // namespace twinfer::engine::quant
