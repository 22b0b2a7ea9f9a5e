#include "targets/platform/posix/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <system_error>
#include <thread>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

using Clock = std::chrono::system_clock;

/// A file system's clock ticks at least this often. A write within one tick may leave no trace.
constexpr std::chrono::milliseconds kLongestTick{20};

[[noreturn]] void fail_changed() { fail(ErrorCode::io, {"it changed while it was being read"}); }

Clock::time_point time_of(const timespec& time) {
  return Clock::time_point(std::chrono::duration_cast<Clock::duration>(
      std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec)));
}

/// Reads the file as it was when it was opened, or else throws.
class File {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit File(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// Notes which version of the file this is, and gives its size.
  uint64_t pin() {
    pinned_ = status();
    if (S_ISDIR(pinned_.st_mode)) fail(ErrorCode::io, {"it is a directory"});
    if (!S_ISREG(pinned_.st_mode)) fail(ErrorCode::io, {"it is not a regular file"});
    const Clock::duration age = Clock::now() - time_of(pinned_.st_mtim);
    if (age >= Clock::duration::zero()) std::this_thread::sleep_for(kLongestTick - age);
    return static_cast<uint64_t>(pinned_.st_size);
  }

  [[nodiscard]] Clock::time_point last_change() const { return time_of(pinned_.st_ctim); }

  void read(uint64_t offset, std::span<std::byte> into) const {
    while (!into.empty()) {
      const ssize_t count =
          pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_with_errno();
      if (count == 0) fail_changed();
      into = into.subspan(static_cast<size_t>(count));
      offset += static_cast<uint64_t>(count);
    }
    // A copy may put the time of the last write back, but not the time of the last change. That one
    // also moves when another file takes this one's name, which leaves these bytes as they are.
    const struct stat now = status();
    if (now.st_size != pinned_.st_size || time_of(now.st_mtim) != time_of(pinned_.st_mtim) ||
        (time_of(now.st_ctim) != time_of(pinned_.st_ctim) && now.st_nlink == pinned_.st_nlink)) {
      fail_changed();
    }
  }

 private:
  [[noreturn]] static void fail_with_errno() {
    fail(ErrorCode::io, {std::generic_category().message(errno)});
  }

  [[nodiscard]] struct stat status() const {
    struct stat found{};
    if (descriptor_ < 0 || fstat(descriptor_, &found) != 0) fail_with_errno();
    return found;
  }

  int descriptor_;
  struct stat pinned_{};
};

/// What one load has seen of its external data, which it opens anew for each tensor.
class DataVersions {
 public:
  /// Throws if the file has changed since the load began.
  void check(const std::string& path, Clock::time_point last_change) {
    // A file's clock lags, so a change just after the start shows only against an earlier opening.
    const bool is_as_before = seen_.emplace(path, last_change).first->second == last_change;
    // A time ahead of the clock is another machine's, and says nothing.
    if (!is_as_before || (last_change > start_ && last_change <= Clock::now())) fail_changed();
  }

 private:
  Clock::time_point start_ = Clock::now();
  std::map<std::string, Clock::time_point> seen_;
};

/// `place` begins each error. `versions` is null for a model's own file.
ByteSource open_regular(const std::string& path, const std::string& place, DataVersions* versions) {
  if (path.find('\0') != std::string::npos) fail(ErrorCode::io, {"its name holds a zero byte"});
  const auto file = std::make_shared<File>(path);
  const uint64_t size = file->pin();
  if (versions) versions->check(path, file->last_change());
  return {size, [file, place](uint64_t offset, std::span<std::byte> into) {
            try {
              file->read(offset, into);
            } catch (...) {
              rethrow_at(place);
            }
          }};
}

bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::string place_of_data(const std::string& location) {
  return compose({"cannot read external data file ", Quoted{location}});
}

ByteSource open_external_data(const std::string& model_path, const std::string& location,
                              DataVersions& versions) try {
  namespace fs = std::filesystem;
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..")
    fail(ErrorCode::io, {"it is outside the model's folder"});
  const fs::path folder = fs::canonical(fs::absolute(model_path).parent_path());
  std::error_code error;
  const fs::path file = fs::canonical(folder / relative, error);
  if (error == std::errc::no_such_file_or_directory)
    fail(ErrorCode::io, {"it is missing from the model's folder"});
  if (error) fail(ErrorCode::io, {error.message()});
  // A download cache links both the model and its data into one other folder.
  if (!is_within(file, folder) && !is_within(file, fs::canonical(model_path).parent_path())) {
    fail(ErrorCode::io, {"it is a link to outside the model's folder"});
  }
  return open_regular(file.string(), place_of_data(location), &versions);
} catch (...) {
  rethrow_at(place_of_data(location));
}

}  // namespace

ByteSource open_native_file(const std::string& path) try {
  const auto versions = std::make_shared<DataVersions>();
  ByteSource file = open_regular(path, "", nullptr);
  file.open_beside = [path, versions](const std::string& location) {
    return open_external_data(path, location, *versions);
  };
  return file;
} catch (...) {
  rethrow_at(compose({"cannot read file ", Quoted{path}}));
}

}  // namespace twinfer::engine
