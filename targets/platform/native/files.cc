#include "targets/platform/native/files.h"

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <system_error>
#include <thread>

#include "engine/core/message.h"
#include "targets/platform/native/system.h"

namespace twinfer::engine {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::system_clock;

/// A file system's clock ticks at least this often. A write within one tick may leave no trace.
constexpr std::chrono::milliseconds kLongestTick{20};

[[noreturn]] void fail_changed() { fail(ErrorCode::io, {"it changed while it was being read"}); }

/// Text is UTF-8, which is not Windows' own reading of a string.
fs::path path_of(const std::string& text) {
  if (text.find('\0') != std::string::npos) fail(ErrorCode::io, {"its name holds a zero byte"});
  return std::u8string(text.begin(), text.end());
}

/// Reads the file as it was when it was opened, or else throws.
class File {
 public:
  explicit File(const fs::path& path) : file_(path), pinned_(file_.status()) {
    if (pinned_.type == fs::file_type::directory) fail(ErrorCode::io, {"it is a directory"});
    if (pinned_.type != fs::file_type::regular) fail(ErrorCode::io, {"it is not a regular file"});
    const Clock::duration age = Clock::now() - pinned_.written;
    if (age >= Clock::duration::zero()) std::this_thread::sleep_for(kLongestTick - age);
  }

  [[nodiscard]] const FileStatus& status() const { return pinned_; }

  void read(uint64_t offset, std::span<std::byte> into) const {
    while (!into.empty()) {
      const size_t count = file_.read_some(offset, into);
      if (count == 0) fail_changed();
      into = into.subspan(count);
      offset += count;
    }
    // A copy may put the time of the last write back, but not the time of the last change. That one
    // also moves when another file takes this one's name, which leaves these bytes as they are.
    const FileStatus now = file_.status();
    if (now.size != pinned_.size || now.written != pinned_.written ||
        (now.changed != pinned_.changed && now.links == pinned_.links)) {
      fail_changed();
    }
  }

 private:
  OpenFile file_;
  FileStatus pinned_;
};

/// What one load has seen of its external data, which it opens anew for each tensor.
class DataVersions {
 public:
  /// Throws if the file has changed since the load began.
  void check(const fs::path& path, Clock::time_point last_change) {
    // A file's clock lags, so a change just after the start shows only against an earlier opening.
    const bool is_as_before = seen_.emplace(path, last_change).first->second == last_change;
    // A time ahead of the clock is another machine's, and says nothing.
    if (!is_as_before || (last_change > start_ && last_change <= Clock::now())) fail_changed();
  }

 private:
  Clock::time_point start_ = Clock::now();
  std::map<fs::path, Clock::time_point> seen_;
};

/// `place` begins each error. `versions` is null for a model's own file.
ByteSource open_regular(const fs::path& path, const std::string& place, DataVersions* versions) {
  const auto file = std::make_shared<File>(path);
  if (versions) versions->check(path, file->status().changed);
  return {file->status().size, [file, place](uint64_t offset, std::span<std::byte> into) {
            try {
              file->read(offset, into);
            } catch (...) {
              rethrow_at(place);
            }
          }};
}

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::string place_of_data(const std::string& location) {
  return compose({"cannot read external data file ", Quoted{location}});
}

ByteSource open_external_data(const fs::path& model_path, const std::string& location,
                              DataVersions& versions) try {
  const fs::path relative = path_of(location).lexically_normal();
  if (relative.has_root_path() || *relative.begin() == "..")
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
  return open_regular(file, place_of_data(location), &versions);
} catch (...) {
  rethrow_at(place_of_data(location));
}

}  // namespace

ByteSource open_native_file(const std::string& path) try {
  const auto versions = std::make_shared<DataVersions>();
  ByteSource file = open_regular(path_of(path), "", nullptr);
  file.open_beside = [path, versions](const std::string& location) {
    return open_external_data(path_of(path), location, *versions);
  };
  return file;
} catch (...) {
  rethrow_at(compose({"cannot read file ", Quoted{path}}));
}

}  // namespace twinfer::engine
