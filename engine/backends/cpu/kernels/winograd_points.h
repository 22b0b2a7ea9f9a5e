// The points at which Winograd's algorithm evaluates: 0 if it is used, then pairs of opposite
// points, then infinity. A transformed pixel or weight has a position for each, in that order.
#pragma once

#include <cstddef>

namespace twinfer::engine {

inline constexpr size_t kMostWinogradPairs = 3;

struct WinogradPoints {
  // NOLINTBEGIN(*-avoid-c-arrays): std::array would bring its functions.
  double positive[kMostWinogradPairs];
  /// The coefficients, lowest first, of the polynomial in x^2 whose roots are all the pairs.
  double all[kMostWinogradPairs + 1];
  /// The same without one pair, and the value that it has there.
  double others[kMostWinogradPairs][kMostWinogradPairs + 1];
  double distance[kMostWinogradPairs];
  // NOLINTEND(*-avoid-c-arrays)
};

consteval WinogradPoints winograd_points(double a, double b = 0, double c = 0) {
  WinogradPoints points{{a, b, c}, {}, {}, {}};
  const size_t pairs = c > 0 ? 3 : b > 0 ? 2 : 1;
  for (size_t left_out = 0; left_out <= pairs; ++left_out) {
    double* const polynomial = left_out == pairs ? points.all : points.others[left_out];
    polynomial[0] = 1;
    double value = 1;
    for (size_t pair = 0; pair < pairs; ++pair) {
      if (pair == left_out) continue;
      const double root = points.positive[pair] * points.positive[pair];
      for (size_t i = pairs + 1; i-- > 0;)
        polynomial[i] = (i > 0 ? polynomial[i - 1] : 0) - root * polynomial[i];
      if (left_out < pairs) value *= points.positive[left_out] * points.positive[left_out] - root;
    }
    if (left_out < pairs) points.distance[left_out] = value;
  }
  return points;
}

/// By the number of pairs, less 1. Of two pairs, these have half the error of the usual 1 and 2.
// NOLINTNEXTLINE(*-avoid-c-arrays)
constexpr WinogradPoints kWinogradPoints[] = {winograd_points(1), winograd_points(0.75, 1.5),
                                              winograd_points(0.5, 1, 2)};

}  // namespace twinfer::engine
