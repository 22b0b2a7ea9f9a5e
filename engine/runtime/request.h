#pragma once

#include "engine/runtime/event.h"
#include "engine/runtime/inline_graph.h"

namespace twinfer::engine {

/// One run that owns its bindings, so that it can wait in a queue, pause, and outlive its caller.
class Request {
 public:
  Request(std::shared_ptr<InlineGraph> graph, PlaceholderBindings bindings,
          std::vector<std::string> outputs, std::shared_ptr<Trace> trace);

  /// Takes steps until it ends or the clock passes the deadline, and at least one. True if it has
  /// ended. It never throws.
  bool work_until(double deadline_ms);
  /// Ends a request that no thread is working on.
  void abandon(const Error& error);
  /// Once it has ended: lets go of the graph, and fires the event.
  void finish();

  /// Makes its next step fail.
  void cancel() { is_cancelled_ = true; }
  /// Once it has ended.
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  [[nodiscard]] PlaceholderBindings& bindings() { return bindings_; }
  /// In the child of a fork, a request that the parent had not ended has failed.
  [[nodiscard]] Event& event();

 private:
  std::shared_ptr<InlineGraph> graph_;
  PlaceholderBindings bindings_;
  std::vector<std::string> outputs_;
  RandomKey random_key_;
  uint32_t made_in_ = fork_count();
  std::shared_ptr<Trace> trace_;
  std::atomic<bool> is_cancelled_ = false;
  std::optional<Execution> execution_;
  std::optional<Error> error_;
  Event event_;
};

}  // namespace twinfer::engine
