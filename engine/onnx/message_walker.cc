#include "engine/onnx/message_walker.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <array>
#include <cstring>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

constexpr size_t kWindowBytes = size_t{16} << 10;
/// Protobuf's own limit. Tensors that stay in the file do not count.
constexpr uint64_t kLargestMessage = INT32_MAX;

enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

[[noreturn]] void reject_at(uint64_t offset, const char* cause) {
  reject({"not a valid ONNX model: the data at byte ", offset, " ", cause});
}

}  // namespace

void MessageWalker::read(uint64_t offset, std::span<std::byte> into) {
  if (into.empty()) return;
  if (into.size() > kWindowBytes) return source_.read(offset, into);
  if (offset < window_offset_ || offset + into.size() > window_offset_ + window_.size()) {
    window_.resize(static_cast<size_t>(std::min<uint64_t>(kWindowBytes, source_.size - offset)));
    window_offset_ = offset;
    source_.read(offset, window_);
  }
  std::memcpy(into.data(), window_.data() + (offset - window_offset_), into.size());
}

void MessageWalker::parse(ByteRange range, google::protobuf::MessageLite& message, Claim claim) {
  std::vector<std::byte> unclaimed;
  const uint64_t end = range.offset + range.size;
  for (uint64_t at = range.offset; at < end;) {
    std::array<uint8_t, 16> header{};  // A tag and a varint.
    const auto available = static_cast<size_t>(std::min<uint64_t>(header.size(), end - at));
    read(at, std::as_writable_bytes(std::span(header).first(available)));
    google::protobuf::io::CodedInputStream stream(header.data(), static_cast<int>(available));

    const uint32_t tag = stream.ReadTag();
    const uint32_t wire_type = tag & 7;
    uint64_t size = wire_type == kFixed64 ? 8 : 4;
    const bool is_fixed = wire_type == kFixed64 || wire_type == kFixed32;
    const bool has_varint = wire_type == kVarint || wire_type == kDelimited;
    if (tag < 8 || !(is_fixed || (has_varint && stream.ReadVarint64(&size)))) {
      reject_at(at, "is not protobuf");
    }
    const ByteRange contents{at + static_cast<uint64_t>(stream.CurrentPosition()),
                             wire_type == kVarint ? 0 : size};
    if (contents.size > end - contents.offset) {
      reject_at(at, end == source_.size ? "runs past the end; the file may be truncated"
                                        : "runs past the end of its message");
    }

    const uint64_t next = contents.offset + contents.size;
    if (wire_type != kDelimited || !claim(static_cast<int>(tag >> 3), contents)) {
      const size_t held = unclaimed.size();
      if (next - at > kLargestMessage - held) reject_at(at, "is larger than 2 GiB");
      unclaimed.resize(held + static_cast<size_t>(next - at));
      read(at, std::span(unclaimed).subspan(held));
      parsed_bytes_ += next - at;
    } else {
      parsed_bytes_ += contents.offset - at;
    }
    at = next;
  }
  // protobuf would hand the null pointer of an empty list to memcpy.
  if (unclaimed.empty()) return message.Clear();
  if (!message.ParsePartialFromArray(unclaimed.data(), static_cast<int>(unclaimed.size()))) {
    reject_at(range.offset, "is damaged");
  }
}

void MessageWalker::parse(ByteRange range, google::protobuf::MessageLite& message) {
  parse(range, message, [](int /*field*/, ByteRange /*contents*/) { return false; });
}

}  // namespace twinfer::engine
