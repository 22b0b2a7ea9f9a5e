// The platform of a POSIX system.
#include <chrono>
#include <system_error>

#include "engine/api/twinfer.h"
#include "engine/runtime/runtime.h"
#include "targets/platform/cores.h"
#include "targets/platform/files.h"
#include "targets/platform/ieee_mode.h"
#include "targets/platform/instruction_set_choice.h"
#include "targets/platform/thread_pool.h"

namespace twinfer {
namespace engine {
namespace {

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

  [[nodiscard]] ByteSource open_file(const std::string& path) const override {
    return open_native_file(path);
  }

  [[nodiscard]] ByteSource open_beside(const std::string& model_path,
                                       const std::string& location) const override {
    return open_external_data(model_path, location);
  }

  [[nodiscard]] std::shared_ptr<void> start_thread(std::function<void()> work) const override try {
    return std::make_shared<std::jthread>(std::move(work));
  } catch (const std::system_error&) {
    return nullptr;
  }

  [[nodiscard]] bool spin_until(FunctionRef<bool()> is_ready) const override {
    return spin_briefly(is_ready);
  }

  [[nodiscard]] uint64_t thread_id() const override {
    return std::hash<std::thread::id>()(std::this_thread::get_id());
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
                                                 engine::choose_instruction_sets())) {}

}  // namespace twinfer
