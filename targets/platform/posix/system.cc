// Linux and macOS.
#include "targets/platform/native/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

[[noreturn]] void fail_with_errno() {
  fail(ErrorCode::io, {std::generic_category().message(errno)});
}

FileStatus::Time time_of(const timespec& time) {
  return FileStatus::Time(std::chrono::duration_cast<FileStatus::Time::duration>(
      std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec)));
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
OpenFile::OpenFile(const std::filesystem::path& path)
    : handle_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (handle_ < 0) fail_with_errno();
}

OpenFile::~OpenFile() { close(static_cast<int>(handle_)); }

FileStatus OpenFile::status() const {
  struct stat found{};
  if (fstat(static_cast<int>(handle_), &found) != 0) fail_with_errno();
  using enum std::filesystem::file_type;
  return {S_ISREG(found.st_mode)   ? regular
          : S_ISDIR(found.st_mode) ? directory
                                   : unknown,
          static_cast<uint64_t>(found.st_size),
#ifdef __APPLE__
          time_of(found.st_mtimespec), time_of(found.st_ctimespec),
#else
          time_of(found.st_mtim), time_of(found.st_ctim),
#endif
          found.st_nlink};
}

size_t OpenFile::read_some(uint64_t offset, std::span<std::byte> into) const {
  // macOS refuses a read of 2 GiB or more.
  const size_t most = std::min(into.size(), size_t{1} << 30);
  for (;;) {
    const ssize_t count =
        pread(static_cast<int>(handle_), into.data(), most, static_cast<off_t>(offset));
    if (count >= 0) return static_cast<size_t>(count);
    if (errno != EINTR) fail_with_errno();
  }
}

size_t allowed_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return static_cast<size_t>(CPU_COUNT(&allowed));
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
}

uint64_t system_entropy() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) fail(ErrorCode::io, {"the system gives no entropy"});
  return bits;
}

void call_after_forks(void (*function)()) { pthread_atfork(nullptr, nullptr, function); }

}  // namespace twinfer::engine
