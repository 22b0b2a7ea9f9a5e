// What differs between operating systems. ../posix/ and ../windows/ implement it.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <span>

namespace twinfer::engine {

struct FileStatus {
  using Time = std::chrono::system_clock::time_point;

  std::filesystem::file_type type;
  uint64_t size;
  Time written;
  /// Of its bytes, its name or anything else about it.
  Time changed;
  uint64_t links;
};

/// A file that is open for reading. Each function throws ErrorCode::io, with the system's reason.
class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  [[nodiscard]] FileStatus status() const;
  /// Gives how many bytes it has read, which is none only at the end.
  [[nodiscard]] size_t read_some(uint64_t offset, std::span<std::byte> into) const;

 private:
  intptr_t handle_;
};

/// Those on which this process may run.
size_t allowed_cores();

uint64_t system_entropy();

/// Where there are forks, has the child of each call `function`.
void call_after_forks(void (*function)());

}  // namespace twinfer::engine
