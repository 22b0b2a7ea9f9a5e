// An open file, whose failures are Errors with ErrorCode::io.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "media/wording.h"

namespace twinfer::cli {

/// An Error's text gives the cause alone: the caller knows better what to call the file.
class File {
 public:
  static constexpr size_t kLargestWholeFile = size_t{1} << 30;

  /// "-" is standard input.
  static File open(const std::string& path);
  /// Fails if `path` exists, even as a symbolic link.
  static File create(const std::string& path);

  /// The next `count` bytes, or fewer if the file ends. Memory grows only as bytes arrive, so
  /// `count` may come from an untrusted header, and the file may be a pipe.
  std::string read(size_t count);
  /// The same, but the next read gives these bytes again.
  std::string peek(size_t count);
  /// Fails if more than `limit` bytes are left.
  std::string read_rest(size_t limit = kLargestWholeFile);
  void write(std::span<const std::byte> bytes);
  /// A full disk may show only here.
  void close();

 private:
  struct Closer {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  explicit File(std::FILE* stream);

  std::unique_ptr<std::FILE, Closer> stream_;
  std::string peeked_;
};

/// In the order of their names' bytes. An Error names the folder.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// In lower case, with its dot. Empty if there is none.
std::string extension_of(const std::string& path);

using media::reject_contents;

}  // namespace twinfer::cli
