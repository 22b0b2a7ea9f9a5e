// The parts that pictures and drawn boxes share: planes of numbers over a photo, and colours.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "media/image_input.h"

namespace twinfer::media {

using Colour = std::array<std::uint8_t, 3>;

/// Neighbouring classes differ well, and each is dark enough for white text.
inline Colour colour_of_class(size_t index) {
  constexpr std::array<Colour, 12> kColours{{{37, 99, 235},
                                             {225, 45, 80},
                                             {16, 150, 100},
                                             {225, 115, 10},
                                             {140, 75, 225},
                                             {10, 150, 185},
                                             {215, 60, 170},
                                             {115, 145, 15},
                                             {165, 95, 50},
                                             {75, 75, 170},
                                             {185, 145, 0},
                                             {95, 115, 135}}};
  // Each round of the table is darker, for four rounds.
  const size_t shade = 8 - index / kColours.size() % 4;
  Colour colour = kColours[index % kColours.size()];
  for (std::uint8_t& level : colour) level = static_cast<std::uint8_t>(level * shade / 8);
  return colour;
}

/// From a share of white. NaN is black.
inline std::uint8_t level_of(float share) {
  return share > 0 ? static_cast<std::uint8_t>(std::round(std::min(share, 1.0F) * 255)) : 0;
}

inline void blend(std::uint8_t* pixel, Colour colour, float opacity) {
  for (size_t i = 0; i < colour.size(); ++i) {
    const auto under = static_cast<float>(pixel[i]);
    pixel[i] = level_of((under + opacity * (static_cast<float>(colour[i]) - under)) / 255);
  }
}

/// Numbers that cover the whole of a model's input, at any resolution.
struct Plane {
  ImageSize size;
  std::vector<float> values;

  /// The value at a photo's pixel: between the four nearest, or else the nearest alone.
  [[nodiscard]] float at(const Placement& placement, std::int64_t x, std::int64_t y,
                         bool is_smooth) const {
    const auto place = [](double in_input, std::int64_t input, std::int64_t own) {
      return std::clamp(in_input * static_cast<double>(own) / static_cast<double>(input) - 0.5, 0.0,
                        static_cast<double>(own - 1));
    };
    const double across =
        place(placement.input_x(static_cast<double>(x) + 0.5), placement.input.width, size.width);
    const double down =
        place(placement.input_y(static_cast<double>(y) + 0.5), placement.input.height, size.height);
    const auto value = [&](double column, double row) -> double {
      return values[static_cast<size_t>(row) * static_cast<size_t>(size.width) +
                    static_cast<size_t>(column)];
    };
    if (!is_smooth) return static_cast<float>(value(std::round(across), std::round(down)));
    const auto between = [](double a, double b, double at) {
      return a + (at - std::floor(at)) * (b - a);
    };
    const auto in_row = [&](double row) {
      return between(value(std::floor(across), row), value(std::ceil(across), row), across);
    };
    return static_cast<float>(between(in_row(std::floor(down)), in_row(std::ceil(down)), down));
  }
};

}  // namespace twinfer::media
