#include <FLAC/stream_decoder.h>

#include <cmath>
#include <utility>

#include "native/io/formats/recording.h"

namespace twinfer::cli {
namespace {

class FlacDecoder final : public SoundDecoder {
 public:
  explicit FlacDecoder(std::shared_ptr<File> file) : file_(std::move(file)) {
    if (!decoder_ || FLAC__stream_decoder_init_stream(
                         decoder_.get(), read_bytes, nullptr, nullptr, nullptr, nullptr, take_frame,
                         take_header, reject_damage, this) != FLAC__STREAM_DECODER_INIT_STATUS_OK) {
      throw std::bad_alloc();
    }
    if (!FLAC__stream_decoder_process_until_end_of_metadata(decoder_.get()) ||
        header_.sample_rate == 0)
      reject_contents("the FLAC file's header is damaged or cut short");
  }

  [[nodiscard]] std::int64_t rate() const override { return header_.sample_rate; }

  /// A block at a time.
  std::vector<float> read(size_t) override {
    const auto has_ended = [&] {
      return FLAC__stream_decoder_get_state(decoder_.get()) == FLAC__STREAM_DECODER_END_OF_STREAM;
    };
    while (means_.empty() && !has_ended()) {
      if (!FLAC__stream_decoder_process_single(decoder_.get()) && !has_ended())
        reject_contents("the FLAC file is damaged");
    }
    if (means_.empty() && frames_ < header_.total_samples)
      reject_contents("the FLAC file is cut short");
    return std::exchange(means_, {});
  }

 private:
  static FLAC__StreamDecoderReadStatus read_bytes(const FLAC__StreamDecoder*, FLAC__byte* to,
                                                  size_t* count, void* self) {
    // Little at a time, so that a block from a pipe does not wait for many after it.
    const std::string bytes =
        static_cast<FlacDecoder*>(self)->file_->read(std::min<size_t>(*count, 512));
    *count = bytes.copy(reinterpret_cast<char*>(to), bytes.size());
    return bytes.empty() ? FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM
                         : FLAC__STREAM_DECODER_READ_STATUS_CONTINUE;
  }

  static FLAC__StreamDecoderWriteStatus take_frame(const FLAC__StreamDecoder*,
                                                   const FLAC__Frame* frame,
                                                   const FLAC__int32* const* channels, void* self) {
    FlacDecoder& decoder = *static_cast<FlacDecoder*>(self);
    const FLAC__FrameHeader& block = frame->header;
    if (block.sample_rate != decoder.header_.sample_rate)
      reject_contents("the FLAC file changes its rate");
    const double unit = std::ldexp(1, 1 - static_cast<int>(block.bits_per_sample));
    for (size_t i = 0; i < block.blocksize; ++i) {
      double sum = 0;
      for (size_t channel = 0; channel < block.channels; ++channel)
        sum += channels[channel][i] * unit;
      decoder.means_.push_back(static_cast<float>(sum / block.channels));
    }
    decoder.frames_ += block.blocksize;
    return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
  }

  /// By default, the library reports no other kind of block.
  static void take_header(const FLAC__StreamDecoder*, const FLAC__StreamMetadata* block,
                          void* self) {
    static_cast<FlacDecoder*>(self)->header_ = block->data.stream_info;
  }

  /// The library would go on, with silence. A tag after the last sample is no damage.
  static void reject_damage(const FLAC__StreamDecoder*, FLAC__StreamDecoderErrorStatus,
                            void* self) {
    const FlacDecoder& decoder = *static_cast<FlacDecoder*>(self);
    if (decoder.frames_ == 0 || decoder.frames_ != decoder.header_.total_samples)
      reject_contents("the FLAC file is damaged after " + std::to_string(decoder.frames_) +
                      " samples");
  }

  std::shared_ptr<File> file_;
  FLAC__StreamMetadata_StreamInfo header_{};
  std::vector<float> means_;
  std::uint64_t frames_ = 0;
  std::unique_ptr<FLAC__StreamDecoder, decltype(&FLAC__stream_decoder_delete)> decoder_{
      FLAC__stream_decoder_new(), FLAC__stream_decoder_delete};
};

}  // namespace

std::unique_ptr<SoundDecoder> open_flac(std::shared_ptr<File> file) {
  return std::make_unique<FlacDecoder>(std::move(file));
}

}  // namespace twinfer::cli
