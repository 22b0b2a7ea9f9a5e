#include "native/io/formats/recording.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace twinfer::cli {
namespace {

class RawSoundDecoder final : public SoundDecoder {
 public:
  RawSoundDecoder(std::shared_ptr<File> file, bool has_floats, int rate)
      : file_(std::move(file)), has_floats_(has_floats), rate_(rate) {}

  [[nodiscard]] std::int64_t rate() const override { return rate_; }
  std::vector<float> read(size_t frames) override {
    return has_floats_ ? read_as<float>(frames, 1) : read_as<std::int16_t>(frames, 0x1p-15F);
  }

 private:
  template <class Sample>
  std::vector<float> read_as(size_t frames, float unit) {
    const std::string bytes = file_->read(frames * sizeof(Sample));
    std::vector<float> samples(bytes.size() / sizeof(Sample));
    for (size_t i = 0; i < samples.size(); ++i) {
      Sample sample{};
      std::memcpy(&sample, &bytes[i * sizeof sample], sizeof sample);
      samples[i] = static_cast<float>(sample) * unit;
    }
    return samples;
  }

  std::shared_ptr<File> file_;
  bool has_floats_;
  int rate_;
};

int checked_rate(const SoundDecoder& decoder, std::optional<int> wanted) {
  const std::string found = "the recording is at " + std::to_string(decoder.rate()) + " Hz";
  if (decoder.rate() < media::kLeastSampleRate || decoder.rate() > media::kMostSampleRate) {
    throw Error(ErrorCode::limit_exceeded, found + ", but must be from " +
                                               std::to_string(media::kLeastSampleRate) + " to " +
                                               std::to_string(media::kMostSampleRate));
  }
  if (!wanted && decoder.rate() != media::kUsualSampleRate) {
    reject_contents(found + ", and the model does not say what rate it wants; give that with " +
                    "--sample-rate, such as --sample-rate 16000");
  }
  return static_cast<int>(decoder.rate());
}

}  // namespace

std::unique_ptr<SoundDecoder> open_raw_sound(std::shared_ptr<File> file, bool has_floats,
                                             int rate) {
  return std::make_unique<RawSoundDecoder>(std::move(file), has_floats, rate);
}

Recording::Recording(std::unique_ptr<SoundDecoder> decoder, std::optional<int> wanted_rate)
    : decoder_(std::move(decoder)),
      rate_(wanted_rate.value_or(media::kUsualSampleRate)),
      resampler_(checked_rate(*decoder_, wanted_rate), rate_) {}

std::vector<float> Recording::read(size_t count) {
  constexpr size_t kLongestPiece = 4096;
  // It asks for no more than it needs, or a window would wait for the sound after it.
  while (ready_.size() < count && decoder_) {
    const std::vector<float> piece =
        decoder_->read(std::min(resampler_.needed_for(count - ready_.size()), kLongestPiece));
    resampler_.take(piece, ready_);
    if (!piece.empty()) continue;
    resampler_.finish(ready_);
    decoder_.reset();
  }
  if (ready_.size() <= count) return std::exchange(ready_, {});
  const auto end = ready_.begin() + static_cast<ptrdiff_t>(count);
  std::vector<float> samples(ready_.begin(), end);
  ready_.erase(ready_.begin(), end);
  return samples;
}

std::vector<float> Recording::read_rest() {
  constexpr size_t kMostSamples = size_t{1} << 28;
  std::vector<float> samples = read(kMostSamples + 1);
  if (samples.size() > kMostSamples) {
    throw Error(ErrorCode::limit_exceeded, "one input may have at most " +
                                               std::to_string(kMostSamples) +
                                               " samples; --window runs a longer recording");
  }
  if (samples.empty()) reject_contents("the recording has no samples");
  return samples;
}

}  // namespace twinfer::cli
