#include "native/cli/staged_file.h"

#include <unistd.h>

#include <random>

#include "native/io/terminal.h"

namespace twinfer::cli {

namespace fs = std::filesystem;

namespace {

/// A run may stage thousands of files at once, among which random names alone would repeat.
std::string temporary_name() {
  static const std::string kPrefix =
      ".twinfer-" + std::to_string(getpid()) + '-' + std::to_string(std::random_device{}()) + '-';
  static size_t count = 0;
  return kPrefix + std::to_string(count++);
}

}  // namespace

StagedFile::StagedFile(const fs::path& path)
    : path_(path), temporary_(path.parent_path() / temporary_name()) {}

StagedFile::~StagedFile() {
  std::error_code ignored;
  if (exists_) fs::remove(temporary_, ignored);
}

void StagedFile::write(const std::function<void(File&)>& fill) {
  std::error_code ignored;
  if (fs::is_directory(path_, ignored)) fail(ErrorCode::io, "a folder has that name");
  // Renaming over a device or a pipe would replace it.
  if (fs::is_other(path_, ignored)) fail(ErrorCode::io, "it is not a regular file");
  try {
    File file = File::create(temporary_);
    exists_ = true;
    fill(file);
    file.close();
    DeferredInterrupts::throw_if_any();
  } catch (const Error& error) {
    fail(error.code(), error.what());
  }
}

std::string StagedFile::publish() {
  std::error_code error;
  fs::rename(temporary_, path_, error);
  if (error) fail(ErrorCode::io, error.message());
  exists_ = false;
  return path_;
}

void StagedFile::fail(ErrorCode code, const std::string& cause) const {
  throw Error(code, "cannot write " + in_quotes(path_.native()) + ": " + cause);
}

void require_writable(const std::string& path) {
  StagedFile(path).write([](File&) {});
}

void write_whole_file(const std::string& path, std::span<const std::byte> bytes) {
  StagedFile staged(path);
  staged.write([&](File& file) { file.write(bytes); });
  staged.publish();
}

}  // namespace twinfer::cli
