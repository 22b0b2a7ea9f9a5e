#include "native/io/file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/api/twinfer.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

[[noreturn]] void fail_with_errno() { throw Error(ErrorCode::io, std::strerror(errno)); }

}  // namespace

File::File(std::FILE* stream) : stream_(stream) {
  if (!stream_) fail_with_errno();
}

File File::open(const std::string& path) {
  return File(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
}

File File::create(const std::string& path) { return File(std::fopen(path.c_str(), "wbx")); }

std::string File::read(size_t count) {
  constexpr size_t kChunk = size_t{1} << 20;
  std::string bytes = peeked_.substr(0, count);
  peeked_.erase(0, bytes.size());
  while (bytes.size() < count && !std::feof(stream_.get())) {
    const size_t start = bytes.size();
    const size_t wanted = std::min(kChunk, count - start);
    bytes.resize(start + wanted);
    bytes.resize(start + std::fread(&bytes[start], 1, wanted, stream_.get()));
    if (std::ferror(stream_.get())) fail_with_errno();
  }
  return bytes;
}

std::string File::peek(size_t count) {
  std::string bytes = read(count);
  peeked_.insert(0, bytes);
  return bytes;
}

std::string File::read_rest(size_t limit) {
  std::string bytes = read(limit);
  if (!read(1).empty()) {
    throw Error(ErrorCode::limit_exceeded,
                "such a file may take at most " + std::to_string(limit >> 20) + " MiB");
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

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder) try {
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(paths);
  return paths;
} catch (const std::filesystem::filesystem_error& error) {
  throw Error(ErrorCode::io, "cannot read the folder " + in_quotes(folder.native()) + ": " +
                                 error.code().message());
}

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension());
}

}  // namespace twinfer::cli
