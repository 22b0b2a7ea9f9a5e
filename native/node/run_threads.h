// Runs models on the host managers' threads, and brings their news back to the event loop.
#pragma once

#include <map>

#include "engine/api/experimental/hosting.h"
#include "native/node/values.h"

namespace twinfer::node {

/// When its JavaScript environment ends, as a worker's may at any time, so do the runs.
class RunThreads {
 public:
  /// Both are called on the event loop.
  struct Listener {
    /// May be null. See RunHooks.
    std::function<std::byte*(size_t bytes)> allocate_output;
    /// `milliseconds` are those since it was submitted.
    std::function<void(const Js& js, const Event& run, double milliseconds)> on_end;
  };

  RunThreads(Napi::Env env, Runtime runtime);
  RunThreads(const RunThreads&) = delete;
  RunThreads& operator=(const RunThreads&) = delete;
  ~RunThreads() = default;

  [[nodiscard]] const HostManager& manager(std::string_view backend);

  /// Keeps Node alive until the run has ended. The session is one of a manager's.
  Event submit(const Session& session, Bindings bindings, const RunOptions& options,
               Listener listener);

 private:
  using Task = std::function<void(const Js& js)>;
  struct Submitted {
    Event event;
    Listener listener;
  };

  static void run_task(Napi::Env env, Napi::Function /*unused*/, std::nullptr_t* /*context*/,
                       Task* task);
  // These two are for any thread.
  void post(Task task) const;
  std::byte* ask_for_output(uint64_t id, size_t bytes);
  void end(const Js& js, uint64_t id, double milliseconds);
  void shut_down();

  Napi::Env env_;
  Runtime runtime_;
  Napi::TypedThreadSafeFunction<std::nullptr_t, Task, run_task> tasks_;
  std::map<std::string, HostManager, std::less<>> managers_;
  std::map<uint64_t, Submitted> runs_;
  uint64_t last_id_ = 0;
};

}  // namespace twinfer::node
