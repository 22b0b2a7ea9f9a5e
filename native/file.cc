#include "native/file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/api/twinfer.h"

namespace twinfer::cli {
namespace {

[[noreturn]] void fail_with_errno() { throw Error(ErrorCode::io, std::strerror(errno)); }

}  // namespace

File::File(const std::string& path, const char* mode) : stream_(std::fopen(path.c_str(), mode)) {
  if (!stream_) fail_with_errno();
}

File File::open(const std::string& path) { return {path, "rb"}; }

File File::create(const std::string& path) { return {path, "wbx"}; }

std::string File::read(size_t count) {
  constexpr size_t kChunk = size_t{1} << 20;
  std::string bytes;
  while (bytes.size() < count && !std::feof(stream_.get())) {
    const size_t start = bytes.size();
    const size_t wanted = std::min(kChunk, count - start);
    bytes.resize(start + wanted);
    bytes.resize(start + std::fread(&bytes[start], 1, wanted, stream_.get()));
    if (std::ferror(stream_.get())) fail_with_errno();
  }
  return bytes;
}

void File::write(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size()) fail_with_errno();
}

void File::close() {
  if (std::fclose(stream_.release()) != 0) fail_with_errno();
}

}  // namespace twinfer::cli
