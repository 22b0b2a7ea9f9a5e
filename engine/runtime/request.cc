#include "engine/runtime/request.h"

#include <cmath>

namespace twinfer::engine {

Request::Request(std::shared_ptr<InlineGraph> graph, PlaceholderBindings bindings,
                 std::vector<std::string> outputs, std::shared_ptr<Trace> trace)
    : graph_(std::move(graph)),
      bindings_(std::move(bindings)),
      outputs_(std::move(outputs)),
      random_key_(graph_->next_random_key()),
      trace_(std::move(trace)) {}

Event& Request::event() {
  if (made_in_ != fork_count() && !event_.has_fired())
    event_.fire(Error(ErrorCode::closed, "the request was made before the process forked"));
  return event_;
}

bool Request::work_until(double deadline_ms) {
  const Platform& platform = graph_->context().platform;
  try {
    platform.with_ieee_mode([&] {
      try {
        if (!execution_) {
          execution_.emplace(graph_->program_for(bindings_), bindings_, outputs_, random_key_,
                             trace_.get(), &is_cancelled_);
        }
        if (execution_->work_until(deadline_ms)) execution_.reset();
      } catch (...) {
        rethrow_at({});
      }
    });
  } catch (const Error& error) {
    abandon(error);
  }
  return !execution_;
}

void Request::abandon(const Error& error) {
  execution_.reset();
  error_ = error;
}

void Request::finish() {
  graph_.reset();
  event_.fire(error_);
}

}  // namespace twinfer::engine
