// The order in which layers are widened, when the outputs are not good enough.
#pragma once

#include "engine/quantize/choose/ladder.h"

namespace twinfer::engine::quant {

/// What a layer adds to the outputs' loss.
struct Harm {
  size_t layer;
  double now;
  double when_wide;
};

struct WideningStep {
  size_t layer;
  Width width;
  int64_t bytes;  // That it adds to the step before it.
};

/// Every step up from `widths`. Those that remove the most harm for their cost come first.
std::vector<WideningStep> order_steps(const Ladder& ladder, const Widths& widths,
                                      std::span<const Harm> harms);

/// Those that fit in `room` bytes, if each is taken in its turn.
std::vector<WideningStep> steps_that_fit(std::span<const WideningStep> steps, int64_t room);

/// Splits layers into about `count` groups. A group's layers have one role, in neighbouring blocks
/// of a model, and so are about as sensitive.
std::vector<std::vector<size_t>> group_alike(const FloatModel& model,
                                             std::span<const size_t> layers, size_t count);

}  // namespace twinfer::engine::quant
