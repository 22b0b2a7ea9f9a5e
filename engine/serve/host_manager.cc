#include "engine/serve/host_manager.h"

#include <utility>

namespace twinfer::engine {
namespace {

constexpr size_t kDefaultMostQueued = 1024;

}  // namespace

HostManager::HostManager(std::shared_ptr<Runtime> runtime, std::string backend)
    : runtime_(std::move(runtime)), backend_(std::move(backend)) {
  set_limits(0, kDefaultMostQueued);
}

HostManager::~HostManager() {
  try {
    shut_down();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Its lock was held across a fork, so this process has none of its workers.
  }
}

HostManager::Lock HostManager::enter() {
  Lock lock = mutex_.lock();
  if (std::exchange(used_in_, fork_count()) == fork_count()) return lock;
  counters_.failed += active_ + queue_.size();
  active_ = 0;
  queue_.clear();
  workers_.clear();
  has_work_ = false;
  for (const auto& [name, network] : networks_) network->outstanding = 0;
  return lock;
}

void HostManager::set_limits(size_t most_active, size_t most_queued) {
  if (most_active > kMostThreads) {
    fail(ErrorCode::invalid_argument,
         {"at most ", kMostThreads, " requests can be active, not ", most_active});
  }
  const Lock lock = enter();
  most_active_ = runtime_->platform().grant_threads(most_active);
  most_queued_ = most_queued;
  announce();
}

std::shared_ptr<HostManager::Network> HostManager::add(const std::string& name,
                                                       const std::shared_ptr<InlineGraph>& graph) {
  if (graph->runtime() != runtime_ || graph->backend() != backend_) {
    fail(ErrorCode::invalid_argument,
         {"network ", Quoted{name}, " must be a session of this runtime, on backend ",
          Quoted{backend_}});
  }
  const auto network = std::make_shared<Network>(Network{name, 0, graph});
  const Lock lock = enter();
  if (is_shut_down_) fail(ErrorCode::closed, {"the host manager has shut down"});
  if (!networks_.emplace(name, network).second) {
    fail(ErrorCode::invalid_argument, {"there is already a network ", Quoted{name}});
  }
  return network;
}

void HostManager::remove(std::string_view name) {
  std::shared_ptr<InlineGraph> freed_after_unlocking;
  const Lock lock = enter();
  const auto found = networks_.find(name);
  if (found == networks_.end())
    fail(ErrorCode::invalid_argument, {"there is no network ", Quoted{name}});
  if (const size_t count = found->second->outstanding; count > 0) {
    fail(ErrorCode::busy, {"network ", Quoted{name}, " has ", count,
                           count == 1 ? " request" : " requests", " outstanding"});
  }
  freed_after_unlocking = std::move(found->second->graph);
  networks_.erase(found);
}

void HostManager::submit(const std::shared_ptr<Network>& network,
                         const std::shared_ptr<Request>& request, int priority, bool caller_waits) {
  Lock lock = enter();
  const bool is_full = active_ + queue_.size() >= most_active_ &&
                       active_ + queue_.size() - most_active_ >= most_queued_;
  if (is_shut_down_ || !network->graph || is_full) ++counters_.refused;
  if (is_shut_down_) fail(ErrorCode::closed, {"the host manager has shut down"});
  if (!network->graph)
    fail(ErrorCode::closed, {"network ", Quoted{network->name}, " has been removed"});
  if (is_full) {
    fail(ErrorCode::queue_full, {"queue full: the limits are ", most_active_, " active and ",
                                 most_queued_, " queued requests"});
  }
  const bool starts_here = caller_waits && queue_.empty() && active_ < most_active_;
  if (!starts_here)
    queue_.emplace(Rank(-int64_t{priority}, counters_.accepted), Entry{network, request});
  ++counters_.accepted;
  ++network->outstanding;
  if (starts_here) return work_on(lock, {network, request});
  announce();
}

/// Called with the lock held, after any change that may let a request start.
void HostManager::announce() {
  has_work_ = can_start();
  if (has_work_ && !is_shut_down_ &&
      workers_.size() < std::min(most_active_, active_ + queue_.size())) {
    try {
      workers_.reserve(workers_.size() + 1);
      auto worker = runtime_->platform().start_thread([this] { serve(); });
      if (worker) workers_.push_back(std::move(worker));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
      // The request is accepted by now. Another worker, or whoever waits for it, will run it.
    }
  }
  if (is_shut_down_) return changed_.notify_all();
  if (has_work_) changed_.notify_one();
}

void HostManager::work_on_next(Lock& lock) {
  const Entry entry = std::move(queue_.extract(queue_.begin()).mapped());
  work_on(lock, entry);
}

void HostManager::work_on(Lock& lock, const Entry& entry) {
  ++active_;
  announce();
  lock.unlock();
  entry.request->execute();
  lock.lock();
  --active_;
  retire(entry);
  announce();
}

/// The event fires last, so that whoever it wakes finds the network free to remove.
void HostManager::retire(const Entry& entry) {
  const std::optional<Error>& error = entry.request->error();
  ++(!error                                  ? counters_.succeeded
     : error->code() == ErrorCode::cancelled ? counters_.cancelled
                                             : counters_.failed);
  --entry.network->outstanding;
  entry.request->finish();
}

void HostManager::serve() {
  Lock lock = enter();
  while (!is_shut_down_ || !queue_.empty()) {
    if (can_start()) {
      work_on_next(lock);
      continue;
    }
    lock.unlock();
    const bool was_quick = runtime_->platform().spin_until([&] { return has_work_.load(); });
    lock.lock();
    if (!was_quick)
      changed_.wait(lock, [&] { return can_start() || (is_shut_down_ && queue_.empty()); });
  }
}

void HostManager::cancel(Request& request) {
  request.cancel();
  const Lock lock = enter();
  const auto found = std::ranges::find_if(
      queue_, [&](const auto& item) { return item.second.request.get() == &request; });
  if (found == queue_.end()) return;
  request.abandon(Error(ErrorCode::cancelled, "the request was cancelled"));
  retire(queue_.extract(found).mapped());
  announce();
}

bool HostManager::wait(Request& request, double milliseconds) {
  const Platform& platform = runtime_->platform();
  const double deadline = platform.milliseconds() + milliseconds;
  if (Lock lock = enter(); workers_.empty()) {
    while (can_start() && !request.event().has_fired() && platform.milliseconds() < deadline) {
      work_on_next(lock);
    }
  }
  return request.event().wait(platform, deadline - platform.milliseconds());
}

void HostManager::shut_down() {
  std::vector<std::shared_ptr<void>> joined_after_unlocking;
  Lock lock = enter();
  is_shut_down_ = true;
  announce();
  while (active_ > 0 || !queue_.empty()) {
    if (can_start()) {
      work_on_next(lock);
    } else {
      changed_.wait(lock, [&] { return can_start() || (active_ == 0 && queue_.empty()); });
    }
  }
  joined_after_unlocking.swap(workers_);
}

bool HostManager::is_shut_down() {
  const Lock lock = enter();
  return is_shut_down_;
}

HostManager::Counters HostManager::counters() {
  const Lock lock = enter();
  Counters counters = counters_;
  counters.networks = networks_.size();
  counters.queued = queue_.size();
  counters.active = active_;
  return counters;
}

}  // namespace twinfer::engine
