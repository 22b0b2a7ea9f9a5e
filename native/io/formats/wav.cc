#include "native/io/formats/wav.h"

#include <algorithm>
#include <bit>

#include "native/io/elements.h"
#include "native/io/file.h"

namespace twinfer::cli {
namespace {

enum FormatTag : std::uint16_t { kPcm = 1, kFloat = 3, kExtensible = 0xFFFE };

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (size_t i = bytes.size(); i-- > 0;)
    number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

std::string_view find_chunk(std::string_view file, std::string_view name) {
  for (size_t at = 12; at + 8 <= file.size();) {
    const size_t size = little_endian(file.substr(at + 4, 4));
    if (file.substr(at, 4) == name) {
      // A recorder that writes to a pipe cannot go back, and gives a size of about 2 or 4 GiB.
      const bool is_streamed = size >= 0x7FFF0000;
      if (size > file.size() - at - 8 && !is_streamed) reject_contents("the WAV file is cut short");
      return file.substr(at + 8, size);
    }
    at += 8 + size + size % 2;
  }
  reject_contents("the WAV file has no \"" + std::string(name) + "\" chunk");
}

class Recording {
 public:
  explicit Recording(std::string_view file) {
    if (file.size() < 12 || file.substr(8, 4) != "WAVE")
      reject_contents("this RIFF file is not WAV");
    const std::string_view format = find_chunk(file, "fmt ");
    if (format.size() < 16) reject_contents("the WAV file's format is cut short");
    std::uint64_t tag = little_endian(format.substr(0, 2));
    if (tag == kExtensible && format.size() >= 26) tag = little_endian(format.substr(24, 2));
    is_float_ = tag == kFloat;
    channels_ = little_endian(format.substr(2, 2));
    width_ = (little_endian(format.substr(14, 2)) + 7) / 8;
    if (is_float_ ? width_ != 4 && width_ != 8 : tag != kPcm || width_ < 1 || width_ > 4) {
      throw Error(ErrorCode::unsupported,
                  "a WAV file must hold integers of 8 to 32 bits, or floats of 32 or 64");
    }
    if (channels_ == 0 || little_endian(format.substr(12, 2)) != channels_ * width_)
      reject_contents("the WAV file's channels do not fill its frames");
    data_ = find_chunk(file, "data");
  }

  [[nodiscard]] size_t frame_count() const { return data_.size() / (channels_ * width_); }

  [[nodiscard]] double mean_of_frame(size_t frame) const {
    double sum = 0;
    for (size_t i = 0; i < channels_; ++i) sum += sample(frame * channels_ + i);
    return sum / static_cast<double>(channels_);
  }

 private:
  [[nodiscard]] double sample(size_t index) const {
    const std::uint64_t bits = little_endian(data_.substr(index * width_, width_));
    if (is_float_ && width_ == 8) return std::bit_cast<double>(bits);
    if (is_float_) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (width_ == 1) return static_cast<double>(bits) / 128 - 1;  // These alone are unsigned.
    return static_cast<std::int32_t>(bits << (32 - 8 * width_)) * 0x1p-31;
  }

  bool is_float_ = false;
  size_t channels_ = 0;
  size_t width_ = 0;
  std::string_view data_;
};

}  // namespace

Tensor read_wav(const Runtime& runtime, std::string_view bytes, const TensorDescription& wanted) {
  const Recording recording(bytes);
  const std::vector<Dimension> declared = wanted.shape.value_or(std::vector<Dimension>(2));
  if (!is_floating(wanted.type) || declared.empty())
    reject_contents("a recording can fill only an input that is a list of floats");
  size_t axis = declared.size() - 1;
  while (axis > 0 && declared[axis].size == 1) --axis;
  std::vector<std::int64_t> shape(declared.size(), 1);
  shape[axis] =
      std::max(declared[axis].size.value_or(0), static_cast<std::int64_t>(recording.frame_count()));

  Tensor tensor = runtime.create_tensor(ElementType::float32, shape);
  const std::span<float> samples = elements_of<float>(tensor);
  for (size_t i = 0; i < recording.frame_count(); ++i)
    samples[i] = static_cast<float>(recording.mean_of_frame(i));
  return experimental::cast(runtime, tensor, wanted.type);
}

}  // namespace twinfer::cli
