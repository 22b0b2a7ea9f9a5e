#include "native/node/run_threads.h"

#include <future>

namespace twinfer::node {
namespace {

using Clock = std::chrono::steady_clock;

/// An event loop that is busy for longer gets a copy at the end, so that the run goes on.
constexpr std::chrono::milliseconds kLongestWaitForArray{2};

}  // namespace

RunThreads::RunThreads(Napi::Env env, Runtime runtime)
    : env_(env),
      runtime_(std::move(runtime)),
      tasks_(decltype(tasks_)::New(env, "twinfer.run", 0, 1)) {
  tasks_.Unref(env);
  // Hooks run last first, so this comes before the one that closes `tasks_`.
  env.AddCleanupHook([this] { shut_down(); });
}

const HostManager& RunThreads::manager(std::string_view backend) {
  const auto found = managers_.find(backend);
  if (found != managers_.end()) return found->second;
  return managers_.emplace(backend, runtime_.host_manager(backend)).first->second;
}

Event RunThreads::submit(const Session& session, Bindings bindings, const RunOptions& options,
                         Listener listener) {
  const uint64_t id = ++last_id_;
  experimental::RunHooks hooks;
  hooks.on_end = [this, id, start = Clock::now()] {
    const std::chrono::duration<double, std::milli> taken = Clock::now() - start;
    post([this, id, taken](const Js& js) { end(js, id, taken.count()); });
  };
  if (listener.allocate_output)
    hooks.allocate_output = [this, id](size_t bytes) { return ask_for_output(id, bytes); };
  Event event = experimental::submit(session, std::move(bindings), options, std::move(hooks));
  if (runs_.empty()) tasks_.Ref(env_);
  runs_.emplace(id, Submitted{event, std::move(listener)});
  return event;
}

// Node's arrays over foreign memory cannot be transferred, and are freed late. So JavaScript makes
// an ordinary one, and the run writes into that.
std::byte* RunThreads::ask_for_output(uint64_t id, size_t bytes) {
  const auto answer = std::make_shared<std::promise<std::byte*>>();
  std::future<std::byte*> memory = answer->get_future();
  post([this, id, bytes, wanted = std::weak_ptr(answer)](const Js& /*js*/) {
    if (const auto waiting = wanted.lock())
      waiting->set_value(runs_.at(id).listener.allocate_output(bytes));
  });
  const bool is_ready = memory.wait_for(kLongestWaitForArray) == std::future_status::ready;
  return is_ready ? memory.get() : nullptr;
}

void RunThreads::end(const Js& js, uint64_t id, double milliseconds) {
  const Submitted run = std::move(runs_.extract(id).mapped());
  if (runs_.empty()) tasks_.Unref(env_);
  run.listener.on_end(js, run.event, milliseconds);
}

void RunThreads::post(Task task) const {
  auto posted = std::make_unique<Task>(std::move(task));
  if (tasks_.NonBlockingCall(posted.get()) == napi_ok) std::ignore = posted.release();
}

void RunThreads::run_task(Napi::Env env, Napi::Function /*unused*/, std::nullptr_t* /*context*/,
                          Task* task) {
  const std::unique_ptr<Task> posted(task);
  try {
    if (env != nullptr) (*posted)(Js{env});
  } catch (const Napi::Error&) {  // NOLINT(bugprone-empty-catch)
    // JavaScript cannot be called in a worker that is being terminated, where nobody is waiting.
  }
}

void RunThreads::shut_down() {
  for (const auto& [id, run] : runs_) run.event.cancel();
  for (const auto& [backend, manager] : managers_) manager.shut_down();
}

}  // namespace twinfer::node
