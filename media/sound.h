// A recording as a model's input, and an output as a recording.
#pragma once

#include <optional>

#include "media/array.h"

namespace twinfer::media {

/// The rate that a model is taken to want, if it does not say.
inline constexpr int kUsualSampleRate = 16'000;

/// Puts samples from -1 to 1 along the last axis of `wanted` that is not fixed at 1. If that axis
/// is fixed and longer, silence follows.
Array recording_input(std::vector<float> samples, const TensorDescription& wanted,
                      const Normalization& normalization);

/// Whether `recording_input` takes this input, and it is long enough for a sound.
bool may_be_recording_input(const TensorDescription& input);

struct Sound {
  size_t channels = 1;
  std::vector<std::int16_t> samples;  // Frame by frame.
};

/// Whether the shape is that of one or two channels of sound.
bool may_be_sound(const Array& output);

/// Without a range, floats go from -1 to 1 and integers have 16 bits. Louder samples are clipped,
/// but it throws if the range is clearly another.
Sound sound_of(const Array& output, std::optional<Range> range);

}  // namespace twinfer::media
