#include "engine/serve/request.h"

namespace twinfer::engine {

Request::Request(std::shared_ptr<InlineGraph> graph, PlaceholderBindings bindings,
                 std::vector<std::string> outputs, std::shared_ptr<Trace> trace)
    : graph_(std::move(graph)),
      bindings_(std::move(bindings)),
      outputs_(std::move(outputs)),
      random_key_(graph_->next_random_key()),
      trace_(std::move(trace)) {}

void Request::set_hooks(Run::AllocateOutput allocate_output, std::function<void()> on_end) {
  allocate_output_ = std::move(allocate_output);
  on_end_ = std::move(on_end);
}

Event& Request::event() {
  if (made_in_ != fork_count() && !event_.has_fired())
    event_.fire(Error(ErrorCode::closed, "the request was made before the process forked"));
  return event_;
}

void Request::execute() {
  try {
    try {
      Run run(*graph_, bindings_, outputs_, random_key_, trace_.get(), &is_cancelled_);
      if (allocate_output_) run.allocate_outputs_with(allocate_output_);
      run.finish();
    } catch (...) {
      rethrow_at({});  // As an Error, whatever it was.
    }
  } catch (const Error& error) {
    error_ = error;
  }
}

void Request::finish() {
  graph_.reset();
  event_.fire(error_);
  if (on_end_) on_end_();
}

}  // namespace twinfer::engine
