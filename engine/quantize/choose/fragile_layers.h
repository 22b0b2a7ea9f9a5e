// The layers that a model's graph and weights show to be fragile, before anything is measured.
#pragma once

#include "engine/quantize/choose/ladder.h"

namespace twinfer::engine::quant {

/// Where each layer starts, and why, if that is not its narrowest.
struct Protection {
  Widths widths;
  std::vector<const char*> reasons;
};

/// If the outputs will be measured, it leaves to that all that is only likely.
Protection protect_fragile_layers(const FloatModel& model, const Ladder& ladder,
                                  bool will_be_measured);

}  // namespace twinfer::engine::quant
