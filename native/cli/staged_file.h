#pragma once

#include <filesystem>
#include <functional>

#include "engine/api/twinfer.h"
#include "native/cli/deferred_interrupts.h"
#include "native/io/file.h"

namespace twinfer::cli {

/// A file under a temporary name beside its own. It is removed unless it is published, even after
/// Ctrl-C.
class StagedFile {
 public:
  explicit StagedFile(const std::filesystem::path& path);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  void write(const std::function<void(File&)>& fill);
  /// Gives it its own name, which it returns.
  std::string publish();

 private:
  [[noreturn]] void fail(ErrorCode code, const std::string& cause) const;

  DeferredInterrupts interrupts_;  // First, so that it outlasts the temporary file.
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  bool exists_ = false;
};

/// Fails now, rather than after long work, if no file could be written there.
void require_writable(const std::string& path);

/// Writes the whole file, or leaves any old one as it was.
void write_whole_file(const std::string& path, std::span<const std::byte> bytes);

}  // namespace twinfer::cli
