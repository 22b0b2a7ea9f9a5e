// Sound from a file or a pipe, read only as far as it is asked for.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "media/resampler.h"
#include "media/sound.h"
#include "native/io/file.h"

namespace twinfer::cli {

/// Its errors give the cause alone, without the path.
class SoundDecoder {
 public:
  virtual ~SoundDecoder() = default;
  [[nodiscard]] virtual std::int64_t rate() const = 0;
  /// The mean of the channels, from -1 to 1, of about `frames` more frames. Empty at the end.
  virtual std::vector<float> read(size_t frames) = 0;
};

std::unique_ptr<SoundDecoder> open_wav(std::shared_ptr<File> file);
std::unique_ptr<SoundDecoder> open_flac(std::shared_ptr<File> file);
/// One channel of little-endian int16, or of float32, with no header.
std::unique_ptr<SoundDecoder> open_raw_sound(std::shared_ptr<File> file, bool has_floats, int rate);

/// Of 16 bits.
std::string encode_wav(const media::Sound& sound, int rate);

/// A decoder's sound, at the rate that a model wants.
class Recording {
 public:
  /// If that rate is unknown, the sound must have the usual one.
  Recording(std::unique_ptr<SoundDecoder> decoder, std::optional<int> wanted_rate);

  [[nodiscard]] int rate() const { return rate_; }
  /// Fewer than `count` only at the end.
  std::vector<float> read(size_t count);
  std::vector<float> read_rest();

 private:
  std::unique_ptr<SoundDecoder> decoder_;  // Null once it has ended.
  int rate_;
  media::Resampler resampler_;
  std::vector<float> ready_;
};

}  // namespace twinfer::cli
