#include "targets/platform/native/system.h"

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <algorithm>
#include <random>
#include <thread>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

[[noreturn]] void fail_with_last_error() {
  fail(ErrorCode::io, {std::system_category().message(static_cast<int>(GetLastError()))});
}

HANDLE handle_of(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

/// Windows counts tenths of a microsecond from 1601.
FileStatus::Time time_of(LARGE_INTEGER time) {
  using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
  constexpr std::chrono::seconds kUntil1970{11'644'473'600};
  return FileStatus::Time(
      std::chrono::duration_cast<FileStatus::Time::duration>(Ticks(time.QuadPart) - kUntil1970));
}

}  // namespace

// Others may still write or replace it, as elsewhere. A folder opens only with the last flag.
OpenFile::OpenFile(const std::filesystem::path& path)
    : handle_(reinterpret_cast<intptr_t>(CreateFileW(
          path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
          nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr))) {
  if (handle_of(handle_) == INVALID_HANDLE_VALUE) fail_with_last_error();
}

OpenFile::~OpenFile() { CloseHandle(handle_of(handle_)); }

FileStatus OpenFile::status() const {
  using enum std::filesystem::file_type;
  HANDLE file = handle_of(handle_);
  if (GetFileType(file) != FILE_TYPE_DISK) return {unknown};
  FILE_BASIC_INFO times;
  FILE_STANDARD_INFO sizes;
  if (!GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times) ||
      !GetFileInformationByHandleEx(file, FileStandardInfo, &sizes, sizeof sizes)) {
    fail_with_last_error();
  }
  return {sizes.Directory ? directory : regular, static_cast<uint64_t>(sizes.EndOfFile.QuadPart),
          time_of(times.LastWriteTime), time_of(times.ChangeTime), sizes.NumberOfLinks};
}

size_t OpenFile::read_some(uint64_t offset, std::span<std::byte> into) const {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  const auto most = static_cast<DWORD>(std::min(into.size(), size_t{1} << 30));
  DWORD count = 0;
  if (!ReadFile(handle_of(handle_), into.data(), most, &count, &place) &&
      GetLastError() != ERROR_HANDLE_EOF) {
    fail_with_last_error();
  }
  return count;
}

size_t allowed_cores() { return std::max(std::thread::hardware_concurrency(), 1U); }

uint64_t system_entropy() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

void call_after_forks(void (* /*function*/)()) {}

}  // namespace twinfer::engine
