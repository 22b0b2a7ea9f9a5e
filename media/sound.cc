#include "media/sound.h"

#include <algorithm>
#include <cmath>

#include "media/wording.h"

namespace twinfer::media {
namespace {

/// Empty unless every other axis may be 1.
std::optional<size_t> time_axis(const std::vector<Dimension>& declared) {
  if (declared.empty()) return std::nullopt;
  size_t axis = declared.size() - 1;
  while (axis > 0 && declared[axis].size == 1) --axis;
  for (size_t other = 0; other < axis; ++other) {
    if (declared[other].size > 1) return std::nullopt;
  }
  return axis;
}

std::vector<std::int64_t> long_axes(const Array& array) {
  std::vector<std::int64_t> sizes = array.shape;
  std::erase(sizes, 1);
  return sizes;
}

}  // namespace

Array recording_input(std::vector<float> samples, const TensorDescription& wanted,
                      const Normalization& normalization) {
  constexpr std::int64_t kLongestSilence = 1 << 28;
  const std::vector<Dimension> declared = wanted.shape.value_or(std::vector<Dimension>(2));
  const std::optional<size_t> axis = time_axis(declared);
  if (!is_floating(wanted.type) || !axis || declared[*axis].size > kLongestSilence) {
    reject_contents("a recording can fill only an input that is a list of floats, not " +
                    std::string(name_of(wanted.type)) + " " + declared_shape(wanted));
  }
  normalization.require_channels(1);
  std::vector<std::int64_t> shape(declared.size(), 1);
  shape[*axis] = std::max<std::int64_t>(declared[*axis].size.value_or(0), std::ssize(samples));
  samples.resize(static_cast<size_t>(shape[*axis]));
  for (float& sample : samples)
    sample = (sample * normalization.scale - normalization.mean[0]) / normalization.deviation[0];
  return {wanted.name, wanted.type, shape, std::move(samples)};
}

bool may_be_recording_input(const TensorDescription& input) {
  constexpr std::int64_t kShortestWindow = 80;
  if (!is_floating(input.type) || !input.shape || input.shape->size() > 3) return false;
  const std::optional<size_t> axis = time_axis(*input.shape);
  return axis && (*input.shape)[*axis].size.value_or(kShortestWindow) >= kShortestWindow;
}

bool may_be_sound(const Array& output) {
  const std::vector<std::int64_t> sizes = long_axes(output);
  return !output.values.empty() &&
         (sizes.size() == 1 || (sizes.size() == 2 && std::ranges::count(sizes, 2) > 0));
}

Sound sound_of(const Array& output, std::optional<Range> range) {
  constexpr float kFullScale = 32768;
  constexpr float kMostOvershoot = 4;
  if (!may_be_sound(output))
    reject_contents(output.title() + " is not one or two channels of sound");
  const Range found = range_of(output.values);
  const float peak = is_floating(output.type) ? 1 : kFullScale;
  if (!range && std::max(-found.low, found.high) > kMostOvershoot * peak) {
    reject_options(output.title() + " is far louder than a sound from -1 to 1; give its --range, " +
                   "such as -32768,32768");
  }
  const auto [low, high] = range.value_or(Range{-peak, peak});

  const std::vector<std::int64_t> sizes = long_axes(output);
  Sound sound{sizes.size(), std::vector<std::int16_t>(output.values.size())};
  const size_t frames = output.values.size() / sound.channels;
  const bool is_planar = sizes.size() == 2 && sizes[0] == 2;
  for (size_t i = 0; i < sound.samples.size(); ++i) {
    const float value = output.values[is_planar ? i % 2 * frames + i / 2 : i];
    const float level = std::round((value - (low + high) / 2) / (high - low) * 2 * kFullScale);
    if (!std::isnan(level))
      sound.samples[i] = static_cast<std::int16_t>(std::clamp(level, -kFullScale, kFullScale - 1));
  }
  return sound;
}

}  // namespace twinfer::media
