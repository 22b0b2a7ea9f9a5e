#pragma once

#include "engine/execute/run.h"
#include "engine/serve/event.h"

namespace twinfer::engine {

/// What a run will need, owned so that it can wait in a queue and outlive its caller.
class Request {
 public:
  Request(std::shared_ptr<InlineGraph> graph, PlaceholderBindings bindings,
          std::vector<std::string> outputs, std::shared_ptr<Trace> trace);

  /// Before it is submitted. Either may be null. `on_end` is called after the event has fired.
  void set_hooks(Run::AllocateOutput allocate_output, std::function<void()> on_end);

  /// Does the whole run. It never throws.
  void execute();
  /// Ends a request that has not started.
  void abandon(const Error& error) { error_ = error; }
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
  Run::AllocateOutput allocate_output_;
  std::function<void()> on_end_;
  std::atomic<bool> is_cancelled_ = false;
  std::optional<Error> error_;
  Event event_;
};

}  // namespace twinfer::engine
