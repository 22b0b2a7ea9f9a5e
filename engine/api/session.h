// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <chrono>

#include "engine/api/bindings.h"
#include "engine/core/arithmetic.h"
#include "engine/core/model_metadata.h"

namespace twinfer {

namespace engine {
class Trace;
struct EventState;
struct SessionState;
}  // namespace engine

/// Each node's time and thread, over any number of runs. Copies share one record.
class Trace {
 public:
  Trace();
  /// For chrome://tracing or Perfetto.
  [[nodiscard]] std::string chrome_json() const;

 private:
  friend engine::ApiAccess;
  std::shared_ptr<engine::Trace> trace_;
};

struct RunOptions {
  /// The outputs to compute, with only the nodes that they need. Empty asks for all.
  std::vector<std::string> outputs;
  /// In a host manager's queue, higher goes first.
  int priority = 0;
  std::optional<Trace> trace;
};

/// The end of one submitted run. It fires once. Copies share it.
class Event {
 public:
  [[nodiscard]] bool has_fired() const;
  void wait() const;
  /// False if the time ran out first.
  [[nodiscard]] bool wait_for(std::chrono::duration<double, std::milli> timeout) const;
  /// Asks the run to stop. Unless it ends first, it fails with ErrorCode::cancelled.
  void cancel() const;

  /// Waits, and gives the status and message of a run that failed.
  [[nodiscard]] std::optional<Error> error() const;
  /// Waits, and gives the bindings that were submitted: with the outputs, if the run succeeded.
  [[nodiscard]] Bindings bindings() const;

 private:
  friend engine::ApiAccess;
  Event() = default;
  std::shared_ptr<engine::EventState> state_;
};

/// Where one node runs, after the passes.
struct NodeAssignment {
  std::string node;
  std::string op;
  /// A backend's name, or "planner" for arithmetic on shapes, which no run repeats.
  std::string backend;
  /// Why each backend before that one declined it.
  std::vector<std::string> refusals;

  /// Whether it has no tuned kernel though its tensors may be large, as its last refusal then says.
  [[nodiscard]] bool is_slow() const;
};

struct MemoryUse {
  /// Packed and plain. Those that other sessions share count in each.
  std::size_t weight_bytes = 0;
  /// For the tensors between nodes, in all pools. Runs at the same time each have a pool.
  std::size_t arena_bytes = 0;
  /// For use within nodes, in all pools, and the temporaries that the last run left for the next.
  std::size_t scratch_bytes = 0;
  /// The most that any run so far has had alive between nodes: the least that a pool could take.
  std::size_t peak_live_bytes = 0;
};

/// A loaded model. It runs on its caller's thread, unless HostManager::add gave it. Copies share
/// it, and it may outlive its Runtime.
class Session {
 public:
  /// The inputs that a run needs, in the file's order.
  [[nodiscard]] std::vector<TensorDescription> inputs() const;
  [[nodiscard]] std::vector<TensorDescription> outputs() const;
  /// The inputs, the initializers that the file lists as inputs, and the outputs.
  [[nodiscard]] std::vector<Placeholder> placeholders() const;
  [[nodiscard]] Placeholder placeholder(std::string_view name) const;

  /// It lives as long as the session.
  [[nodiscard]] const ModelMetadata& metadata() const;

  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] std::string_view instruction_set() const;
  [[nodiscard]] std::string_view backend() const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] std::vector<NodeAssignment> assignments() const;
  [[nodiscard]] MemoryUse memory() const;

  [[nodiscard]] Bindings create_bindings() const;
  /// Runs, and waits. Several threads may run one session at once, each with its own bindings. A
  /// failure leaves them as they were, but for the elements of outputs that the caller bound.
  void run(Bindings& bindings, const RunOptions& options = {}) const;
  /// Queues a run, or does it at once if there is no host manager. Throws only if the request is
  /// refused, and then drops `bindings`. Leave the tensors' elements alone until the event fires.
  [[nodiscard]] Event submit(Bindings bindings, const RunOptions& options = {}) const;

 private:
  friend engine::ApiAccess;
  Session() = default;
  std::shared_ptr<const engine::SessionState> state_;
};

}  // namespace twinfer
