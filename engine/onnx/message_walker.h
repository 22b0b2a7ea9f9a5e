#pragma once

#include <vector>

#include "engine/core/byte_source.h"
#include "engine/core/function_ref.h"

namespace google::protobuf {
class MessageLite;
}

namespace twinfer::engine {

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// Parses protobuf messages field by field, so that large fields can stay in the file.
class MessageWalker {
 public:
  /// Called with each length-delimited field. It returns true to leave the field in the file,
  /// unparsed.
  using Claim = FunctionRef<bool(int field, ByteRange contents)>;

  explicit MessageWalker(const ByteSource& source) : source_(source) {}

  /// Throws if the bytes are not a message.
  void parse(ByteRange range, google::protobuf::MessageLite& message, Claim claim);
  void parse(ByteRange range, google::protobuf::MessageLite& message);

  void read(uint64_t offset, std::span<std::byte> into);
  [[nodiscard]] const ByteSource& source() const { return source_; }
  /// The size of all fields parsed so far. A function's body counts again for each call.
  [[nodiscard]] uint64_t parsed_bytes() const { return parsed_bytes_; }

 private:
  const ByteSource& source_;
  std::vector<std::byte> window_;  // Spares the source a call for each small field.
  uint64_t window_offset_ = 0;
  uint64_t parsed_bytes_ = 0;
};

}  // namespace twinfer::engine
