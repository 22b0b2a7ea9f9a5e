#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <limits>

namespace twinfer::test {

/// Seeded choices that are the same on every target, and lean towards values at an edge.
class Dice {
 public:
  explicit Dice(uint32_t seed) : state_(seed) {}

  /// Zero if `count` is.
  size_t below(size_t count) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    const uint64_t mixed = (state_ ^ state_ >> 29) * 0xBF58476D1CE4E5B9U >> 32;
    return count > 0 ? static_cast<size_t>(mixed % count) : 0;
  }
  bool one_in(size_t count) { return below(count) == 0; }

  template <class List>
  auto pick(const List& list) {
    return *std::next(std::begin(list), static_cast<ptrdiff_t>(below(std::size(list))));
  }

  int64_t integer() {
    if (!one_in(3)) return static_cast<int64_t>(below(13)) - 3;
    if (one_in(8)) return one_in(2) ? INT64_MAX : INT64_MIN;
    constexpr std::array kPowers{4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 29, 30, 31, 32, 33, 40, 62};
    const int64_t power = int64_t{1} << pick(kPowers);
    const int64_t near = power + static_cast<int64_t>(below(3)) - 1;
    return one_in(4) ? -near : near;
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kEdges{0.F,
                                0.3F,
                                0.5F,
                                1.5F,
                                1e-9F,
                                1e-42F,
                                Limits::max(),
                                Limits::infinity(),
                                Limits::quiet_NaN()};
    const float real = one_in(2) ? pick(kEdges) : static_cast<float>(integer());
    return one_in(4) ? -real : real;
  }

 private:
  uint64_t state_;
};

}  // namespace twinfer::test
