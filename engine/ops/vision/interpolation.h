// Reads a tensor between its elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace twinfer::engine {

/// An interpolation kernel, as a function of the distance from the point that is read.
struct Filter {
  /// Numbered by the distance at which the weight falls to zero.
  enum Kind : uint8_t { kNearest, kLinear, kCubic };

  Kind kind = kLinear;
  double cubic_coefficient = -0.75;
  /// Above 1, it is widened so that it blurs what it shrinks.
  double stretch = 1;

  [[nodiscard]] double reach() const { return static_cast<double>(kind) * stretch; }
  [[nodiscard]] double weight(double distance) const;
};

/// What lies beyond the ends of an axis.
enum class Border : uint8_t {
  zeros,
  edge,
  mirror_at_edges,    // ... b a | a b ...
  mirror_at_centers,  // ... b | a b ...
};

/// Any position, even a NaN, as an equivalent one that an integer can hold.
double bounded(double position, int64_t size, const Filter& filter, Border border);
/// The element that an index stands for. Negative if it stands for a zero.
int64_t element_for(int64_t index, int64_t size, Border border);

/// The elements around a point in a row-major box, and their weights.
class Stencil {
 public:
  struct Tap {
    size_t index;
    double weight;
  };

  /// Goes back to a box with no axes.
  void clear();
  /// Adds an innermost axis, of `size` elements, which is read at `position`.
  void add_axis(double position, int64_t size, const Filter& filter, Border border);
  /// Makes the weights add up to 1.
  void normalize();

  [[nodiscard]] const std::vector<Tap>& taps() const { return taps_; }
  [[nodiscard]] double read(const double* box) const;

 private:
  std::vector<Tap> taps_;
  std::vector<Tap> outer_taps_;
};

}  // namespace twinfer::engine
