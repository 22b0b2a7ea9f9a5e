// The levels that one block of a row's weights is rounded to.
#pragma once

#include <algorithm>
#include <span>

namespace twinfer::engine::quant {

/// To nearest, with ties to even.
inline float round_within(float x, float low, float high) {
  constexpr float kWholeNumbersOnly = 0x1.8p23F;
  return (std::clamp(x, low, high) + kWholeNumbersOnly) - kWholeNumbersOnly;
}

struct BlockFormat {
  int bits = 4;
  /// Without one, it is the middle level.
  bool has_zero_point = false;
  bool has_float16_scale = false;

  [[nodiscard]] float top_level() const { return static_cast<float>((1 << bits) - 1); }
};

/// A weight is `(level - zero_point) * scale`. The scale has either sign, and is never zero.
struct BlockGrid {
  [[nodiscard]] float level_of(float weight, float top_level) const {
    return round_within(weight / scale + zero_point, 0, top_level);
  }
  [[nodiscard]] float weight_at(float level) const { return (level - zero_point) * scale; }

  float scale = 1;
  float zero_point = 0;
};

/// Searches for the grid with the least squared error, when each counts by its importance.
BlockGrid fit_block_grid(std::span<const float> weights, const float* importances,
                         BlockFormat format);

}  // namespace twinfer::engine::quant
