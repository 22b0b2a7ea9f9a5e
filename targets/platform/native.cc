// The platform of a POSIX system.
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>

#include "engine/api/twinfer.h"
#include "engine/runtime/runtime.h"
#include "targets/instruction_sets.h"
#include "targets/platform/ieee_mode.h"
#include "targets/platform/thread_pool.h"

namespace twinfer {
namespace engine {
namespace {

std::vector<const InstructionSet*> detect_instruction_sets() {
  std::vector<const InstructionSet*> sets;
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (has_avx2 && __builtin_cpu_supports("avx512f")) sets.push_back(&kAvx512);
  if (has_avx2) sets.push_back(&kAvx2);
#elif defined(__aarch64__)
  sets.push_back(&kNeon);
#endif
  sets.push_back(&kPortable);
  return sets;
}

size_t available_cores() {
#ifdef __linux__
  // A container or taskset may allow fewer than the machine has.
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<size_t>(CPU_COUNT(&allowed));
  }
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
}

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

class NativePlatform final : public Platform {
 public:
  [[nodiscard]] size_t grant_threads(size_t requested) const override {
    return requested > 0 ? requested : std::min(available_cores(), kMostThreads);
  }

  void parallel_for(size_t threads, size_t count, Task task) override {
    pool_.parallel_for(threads, count, task);
  }

  void with_ieee_mode(FunctionRef<void()> work) const override {
    const IeeeMode mode;
    work();
  }

  [[nodiscard]] ByteSource open_file(const std::string& path) const override try {
    if (path.find('\0') != std::string::npos) fail(ErrorCode::io, {"its name holds a zero byte"});
    const auto file = std::make_shared<const File>(path);
    return {file->size(),
            [file](uint64_t offset, std::span<std::byte> into) { file->read(offset, into); }};
  } catch (...) {
    rethrow_at(compose({"cannot read file ", Quoted{path}}));
  }

  [[nodiscard]] double milliseconds() const override {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
  }

 private:
  ThreadPool pool_;
};

}  // namespace
}  // namespace engine

Runtime::Runtime()
    : runtime_(std::make_shared<engine::Runtime>(std::make_unique<engine::NativePlatform>(),
                                                 engine::detect_instruction_sets())) {}

}  // namespace twinfer
