// An open file, whose failures are Errors with ErrorCode::io.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace twinfer::cli {

/// An Error's text gives the cause alone: the caller knows better what to call the file.
class File {
 public:
  static File open(const std::string& path);
  /// Fails if `path` exists, even as a symbolic link.
  static File create(const std::string& path);

  /// The next `count` bytes, or fewer if the file ends. Memory grows only as bytes arrive, so
  /// `count` may come from an untrusted header, and the file may be a pipe.
  std::string read(size_t count);
  void write(std::span<const std::byte> bytes);
  /// A full disk may show only here.
  void close();

 private:
  struct Closer {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  File(const std::string& path, const char* mode);

  std::unique_ptr<std::FILE, Closer> stream_;
};

}  // namespace twinfer::cli
