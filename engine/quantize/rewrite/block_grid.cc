#include "engine/quantize/rewrite/block_grid.h"

#include <cmath>
#include <limits>

#include "engine/core/half_floats.h"
#include "engine/quantize/choose/grid.h"

namespace twinfer::engine::quant {
namespace {

class GridSearch {
 public:
  GridSearch(std::span<const float> weights, const float* importances, BlockFormat format)
      : weights_(weights), importances_(importances), format_(format) {}

  /// Rounds to this grid, and then takes the scale that fits those levels best.
  void try_fitting(float scale, float zero_point) { try_grid({storable(scale), zero_point}, true); }
  void try_exactly(float scale, float zero_point) {
    try_grid({storable(scale), zero_point}, false);
  }

  [[nodiscard]] BlockGrid best() const { return {storable(best_.scale), best_.zero_point}; }

 private:
  [[nodiscard]] float storable(float scale) const {
    const float least = format_.has_float16_scale ? 0x1p-24F : static_cast<float>(kLeastScale);
    if (std::fabs(scale) < least) return least;
    return format_.has_float16_scale ? to_float(to_float16(scale)) : scale;
  }

  /// It works in steps of the grid, so that weights of any size have sums that float32 holds.
  void try_grid(BlockGrid grid, bool fits) {
    const float steps_per_unit = 1 / grid.scale;
    const float lowest = -grid.zero_point;
    const float highest = format_.top_level() - grid.zero_point;
    float errors = 0;
    float pull = 0;
    float squares = 0;
    for (size_t i = 0; i < weights_.size(); ++i) {
      const float steps = weights_[i] * steps_per_unit;
      const float rounded = round_within(steps, lowest, highest);
      const float weighted = importances_[i] * (steps - rounded);
      errors += weighted * (steps - rounded);
      pull += weighted * rounded;
      squares += importances_[i] * rounded * rounded;
    }
    const float stretch = fits && squares > 0 ? pull / squares : 0;
    const double error = double{errors - stretch * pull} * grid.scale * grid.scale;
    if (!(error < least_error_)) return;
    least_error_ = error;
    best_ = {grid.scale * (1 + stretch), grid.zero_point};
  }

  std::span<const float> weights_;
  const float* importances_;
  BlockFormat format_;
  BlockGrid best_;
  double least_error_ = std::numeric_limits<double>::infinity();
};

}  // namespace

BlockGrid fit_block_grid(std::span<const float> weights, const float* importances,
                         BlockFormat format) {
  float low = 0;
  float high = 0;
  for (const float weight : weights) {
    low = std::min(low, weight);
    high = std::max(high, weight);
  }
  GridSearch search(weights, importances, format);
  if (format.has_zero_point) {
    for (const float steps : {15.F, 14.F, 14.5F, 15.5F, 16.F, 17.F}) {
      const float scale = std::max(high / steps - low / steps, static_cast<float>(kLeastScale));
      search.try_fitting(scale, round_within(7.5F - (high / 2 + low / 2) / scale, 0, 15));
    }
    return search.best();
  }

  // The extreme goes to the side that has a level more.
  const float extreme = high > -low ? high : low;
  if (format.bits == 4) {
    for (const float level : {-8.F, -7.F, -7.5F, -8.5F, -9.F})
      search.try_fitting(extreme / level, 8);
    return search.best();
  }
  const float finest = extreme / -128;
  search.try_exactly(finest, 128);
  // With so many levels, a slightly coarser grid holds the weight that matters most exactly.
  const float chief = weights[static_cast<size_t>(
      std::max_element(importances, importances + weights.size()) - importances)];
  if (finest != 0 && std::fabs(chief) > std::fabs(finest))
    search.try_exactly(chief / std::trunc(chief / finest), 128);
  return search.best();
}

}  // namespace twinfer::engine::quant
