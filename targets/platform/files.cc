#include "targets/platform/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>

#include "engine/core/message.h"

namespace twinfer::engine {
namespace {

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

  [[nodiscard]] uint64_t size() const {
    struct stat status{};
    if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) fail_with_errno();
    if (S_ISDIR(status.st_mode)) fail(ErrorCode::io, {"it is a directory"});
    if (!S_ISREG(status.st_mode)) fail(ErrorCode::io, {"it is not a regular file"});
    return static_cast<uint64_t>(status.st_size);
  }

  void read(uint64_t offset, std::span<std::byte> into) const {
    while (!into.empty()) {
      const ssize_t count =
          pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_with_errno();
      if (count == 0) fail(ErrorCode::io, {"it became shorter while it was being read"});
      into = into.subspan(static_cast<size_t>(count));
      offset += static_cast<uint64_t>(count);
    }
  }

 private:
  [[noreturn]] static void fail_with_errno() {
    fail(ErrorCode::io, {std::generic_category().message(errno)});
  }

  int descriptor_;
};

ByteSource open_regular(const std::string& path) {
  if (path.find('\0') != std::string::npos) fail(ErrorCode::io, {"its name holds a zero byte"});
  const auto file = std::make_shared<const File>(path);
  return {file->size(),
          [file](uint64_t offset, std::span<std::byte> into) { file->read(offset, into); }};
}

bool is_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

ByteSource open_native_file(const std::string& path) try {
  return open_regular(path);
} catch (...) {
  rethrow_at(compose({"cannot read file ", Quoted{path}}));
}

ByteSource open_external_data(const std::string& model_path, const std::string& location) try {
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
  return open_regular(file.string());
} catch (...) {
  rethrow_at(compose({"cannot read external data file ", Quoted{location}}));
}

}  // namespace twinfer::engine
