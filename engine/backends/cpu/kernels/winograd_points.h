#pragma once

namespace twinfer::engine {

// F(4, 3) evaluates at 0, ±inner, ±outer and infinity, in that order. These points have half the
// error of the usual 1 and 2. F(2, 3) evaluates at 0, ±1 and infinity.
inline constexpr float kWinogradInner = 0.75F;
inline constexpr float kWinogradOuter = 1.5F;

}  // namespace twinfer::engine
