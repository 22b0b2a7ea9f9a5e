// dr_wav, as miniaudio holds it. Its functions are static, so only those used here are compiled.
#define MINIAUDIO_IMPLEMENTATION
#define MA_API [[maybe_unused]] static
#define MA_NO_DEVICE_IO
#define MA_NO_THREADING
#define MA_NO_ENGINE
#define MA_NO_NODE_GRAPH
#define MA_NO_RESOURCE_MANAGER
#define MA_NO_GENERATION
#define MA_NO_FLAC
#define MA_NO_MP3
#define MA_NO_SSE2
#define MA_NO_AVX2
#define MA_NO_NEON
#include <miniaudio.h>

#include <algorithm>

#include "native/io/formats/recording.h"

namespace twinfer::cli {
namespace {

/// A recorder that writes to a pipe cannot go back, and claims 0 bytes, or about 2 or 4 GiB.
bool is_placeholder_size(std::uint64_t bytes) {
  return bytes == 0 || (bytes >= 0x7FFF0000 && bytes <= 0x80000000) ||
         (bytes >= 0xFFFF0000 && bytes <= 0xFFFFFFFF);
}

class WavDecoder final : public SoundDecoder {
 public:
  explicit WavDecoder(std::shared_ptr<File> file) : file_(std::move(file)) {
    if (!ma_dr_wav_init_ex(&wav_, read_bytes, skip_bytes, nullptr, nullptr, this, nullptr,
                           MA_DR_WAV_SEQUENTIAL, nullptr)) {
      reject_contents(has_ended_ ? "the WAV file is cut short before its samples"
                                 : "the WAV file's header is damaged");
    }
    is_open_ = true;
    require_known_encoding();
    has_known_length_ = !is_placeholder_size(wav_.dataChunkDataSize);
    if (!has_known_length_) wav_.bytesRemaining = wav_.totalPCMFrameCount = INT64_MAX;
  }
  WavDecoder(const WavDecoder&) = delete;
  WavDecoder& operator=(const WavDecoder&) = delete;
  ~WavDecoder() override { ma_dr_wav_uninit(&wav_); }

  [[nodiscard]] std::int64_t rate() const override { return wav_.sampleRate; }

  std::vector<float> read(size_t frames) override {
    const std::vector<float> means =
        wav_.translatedFormatTag == MA_DR_WAVE_FORMAT_IEEE_FLOAT
            ? read_means(ma_dr_wav_read_pcm_frames_f32, frames, 1)
            : read_means(ma_dr_wav_read_pcm_frames_s32, frames, 0x1p-31);
    const bool is_short = position_ < wav_.dataChunkDataPos + wav_.dataChunkDataSize;
    if (means.empty() && has_ended_ && has_known_length_ && is_short)
      reject_contents("the WAV file is cut short");
    return means;
  }

 private:
  static size_t read_bytes(void* self, void* to, size_t count) {
    WavDecoder& decoder = *static_cast<WavDecoder*>(self);
    // Given the largest size, the library would read all the samples just to count them.
    if (!decoder.is_open_ && decoder.wav_.dataChunkDataPos != 0) return 0;
    const std::string bytes = decoder.file_->read(count);
    decoder.position_ += bytes.size();
    decoder.has_ended_ |= bytes.size() < count;
    return bytes.copy(static_cast<char*>(to), bytes.size());
  }

  /// Only forwards, as in a pipe.
  static ma_bool32 skip_bytes(void* self, int offset, ma_dr_wav_seek_origin origin) {
    WavDecoder& decoder = *static_cast<WavDecoder*>(self);
    std::int64_t rest =
        offset - (origin == MA_DR_WAV_SEEK_SET ? static_cast<std::int64_t>(decoder.position_) : 0);
    while (rest > 0 && !decoder.has_ended_) {
      const size_t skipped =
          decoder.file_->read(std::min<size_t>(static_cast<size_t>(rest), 1 << 16)).size();
      decoder.position_ += skipped;
      decoder.has_ended_ = skipped == 0;
      rest -= static_cast<std::int64_t>(skipped);
    }
    return rest == 0 && origin != MA_DR_WAV_SEEK_END;
  }

  /// The library would give silence for the rest.
  void require_known_encoding() const {
    const int tag = wav_.translatedFormatTag;
    const int bits = wav_.bitsPerSample;
    const bool is_adpcm = tag == MA_DR_WAVE_FORMAT_ADPCM || tag == MA_DR_WAVE_FORMAT_DVI_ADPCM;
    const bool is_known = tag == MA_DR_WAVE_FORMAT_PCM          ? bits <= 32
                          : tag == MA_DR_WAVE_FORMAT_IEEE_FLOAT ? bits == 32 || bits == 64
                          : tag == MA_DR_WAVE_FORMAT_ALAW || tag == MA_DR_WAVE_FORMAT_MULAW
                              ? bits == 8
                              : is_adpcm;
    if (!is_known) {
      const std::string name = tag == 0x55   ? "MP3"
                               : tag == 0x31 ? "GSM"
                                             : "encoding " + std::to_string(tag) + " in " +
                                                   std::to_string(bits) + " bits";
      throw Error(
          ErrorCode::unsupported,
          "a WAV file must hold integers of 8 to 32 bits, floats, A-law, mu-law or ADPCM, not " +
              name);
    }
    if (!is_adpcm && wav_.fmt.blockAlign != wav_.channels * ((bits + 7) / 8))
      reject_contents("the WAV file's channels do not fill its frames");
  }

  template <class Sample>
  std::vector<float> read_means(ma_uint64 (*decode)(ma_dr_wav*, ma_uint64, Sample*), size_t frames,
                                double unit) {
    const size_t channels = wav_.channels;
    std::vector<Sample> samples(frames * channels);
    std::vector<float> means(static_cast<size_t>(decode(&wav_, frames, samples.data())));
    for (size_t frame = 0; frame < means.size(); ++frame) {
      double sum = 0;
      for (size_t i = 0; i < channels; ++i) sum += samples[frame * channels + i] * unit;
      means[frame] = static_cast<float>(sum / static_cast<double>(channels));
    }
    return means;
  }

  std::shared_ptr<File> file_;
  ma_dr_wav wav_{};
  std::uint64_t position_ = 0;
  bool is_open_ = false;
  bool has_ended_ = false;
  bool has_known_length_ = true;
};

}  // namespace

std::unique_ptr<SoundDecoder> open_wav(std::shared_ptr<File> file) {
  return std::make_unique<WavDecoder>(std::move(file));
}

std::string encode_wav(const media::Sound& sound, int rate) {
  const ma_dr_wav_data_format format{ma_dr_wav_container_riff, MA_DR_WAVE_FORMAT_PCM,
                                     static_cast<ma_uint32>(sound.channels),
                                     static_cast<ma_uint32>(rate), 16};
  const auto append = [](void* to, const void* data, size_t count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(data), count);
    return count;
  };
  std::string bytes;
  ma_dr_wav wav{};
  ma_dr_wav_init_write_sequential(&wav, &format, sound.samples.size(), append, &bytes, nullptr);
  ma_dr_wav_write_pcm_frames(&wav, sound.samples.size() / sound.channels, sound.samples.data());
  ma_dr_wav_uninit(&wav);
  return bytes;
}

}  // namespace twinfer::cli
