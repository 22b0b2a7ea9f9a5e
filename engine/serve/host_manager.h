#pragma once

#include "engine/core/locks.h"
#include "engine/serve/request.h"

namespace twinfer::engine {

/// Runs many graphs for many callers, from a bounded queue: highest priority first, and first come
/// first served within one. Safe from any thread.
class HostManager {
 public:
  /// A graph under a name. Only the manager looks inside.
  struct Network {
    std::string name;
    size_t outstanding = 0;
    std::shared_ptr<InlineGraph> graph;  // Null once it is removed.
  };

  struct Counters {
    size_t networks = 0;
    size_t queued = 0;
    size_t active = 0;
    uint64_t accepted = 0;
    uint64_t refused = 0;
    uint64_t succeeded = 0;
    uint64_t failed = 0;
    uint64_t cancelled = 0;
  };

  HostManager(std::shared_ptr<Runtime> runtime, std::string backend);
  HostManager(const HostManager&) = delete;
  HostManager& operator=(const HostManager&) = delete;
  ~HostManager();

  /// Zero active requests takes one for each core.
  void set_limits(size_t most_active, size_t most_queued);
  std::shared_ptr<Network> add(const std::string& name, const std::shared_ptr<InlineGraph>& graph);
  void remove(std::string_view name);

  /// Throws if the request is refused. If the caller is about to wait and the request can start at
  /// once, it runs on the caller's thread, which saves two hand-overs.
  void submit(const std::shared_ptr<Network>& network, const std::shared_ptr<Request>& request,
              int priority, bool caller_waits);
  void cancel(Request& request);
  /// False if the time ran out first. If no worker could be started, the caller runs requests.
  bool wait(Request& request, double milliseconds);

  /// Refuses new requests, and waits for the rest.
  void shut_down();
  [[nodiscard]] bool is_shut_down();
  [[nodiscard]] Counters counters();

 private:
  struct Entry {
    std::shared_ptr<Network> network;
    std::shared_ptr<Request> request;
  };
  /// The negated priority, and the order of arrival.
  using Rank = std::pair<int64_t, uint64_t>;
  using Lock = Mutex::Lock;

  [[nodiscard]] bool can_start() const { return !queue_.empty() && active_ < most_active_; }
  /// In the child of a fork, the first call forgets the parent's workers and requests.
  [[nodiscard]] Lock enter();
  void announce();
  void work_on(Lock& lock, const Entry& entry);
  void work_on_next(Lock& lock);
  void retire(const Entry& entry);
  void serve();

  std::shared_ptr<Runtime> runtime_;
  std::string backend_;
  Mutex mutex_;
  uint32_t used_in_ = fork_count();
  Condition changed_;
  std::atomic<bool> has_work_ = false;  // Lets idle workers spin without the lock.
  std::map<std::string, std::shared_ptr<Network>, std::less<>> networks_;
  std::map<Rank, Entry> queue_;
  size_t most_active_ = 0;
  size_t most_queued_ = 0;
  size_t active_ = 0;
  bool is_shut_down_ = false;
  Counters counters_;
  std::vector<std::shared_ptr<void>> workers_;
};

}  // namespace twinfer::engine
