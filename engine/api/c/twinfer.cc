// The C functions. Each resolves its handle, checks its pointers, and lets no exception out.
#include "engine/api/c/twinfer.h"

#include <cmath>

#include "engine/api/c/handle_table.h"
#include "engine/api/c/objects.h"
#include "engine/api/c/sized_struct.h"
#include "engine/core/locks.h"

namespace twinfer::c_api {
namespace {

/// The library's only global: the handles, and the way to the runtime that their objects own.
class Handles : public HandleTable {
 public:
  std::shared_ptr<SharedRuntime> share_runtime() {
    const auto lock = runtime_mutex_.lock();
    std::shared_ptr<SharedRuntime> shared = runtime_.lock();
    if (!shared) runtime_ = shared = std::make_shared<SharedRuntime>();
    return shared;
  }

 private:
  engine::Mutex runtime_mutex_;
  std::weak_ptr<SharedRuntime> runtime_;
};

Handles& handles() {
  // Never destroyed, since other threads and exit handlers may call while the process ends.
  static auto* const table = new Handles;
  return *table;
}

std::shared_ptr<BackendObject> find(twinfer_backend backend) {
  return std::static_pointer_cast<BackendObject>(handles().find(Kind::backend, backend.id));
}
std::shared_ptr<GraphObject> find(twinfer_graph graph) {
  return std::static_pointer_cast<GraphObject>(handles().find(Kind::graph, graph.id));
}
std::shared_ptr<EventObject> find(twinfer_event event) {
  return std::static_pointer_cast<EventObject>(handles().find(Kind::event, event.id));
}

template <class Body>
twinfer_status guarded(const Body& body) noexcept {
  try {
    body();
    return TWINFER_OK;
  } catch (...) {
    return record_exception();
  }
}

void describe(const std::vector<Description>& all, size_t index, twinfer_description* description) {
  twinfer_description& cleared = clear_struct(description, "description");
  if (index >= all.size()) {
    refuse_argument("index " + std::to_string(index) + " is not below the count, " +
                    std::to_string(all.size()));
  }
  all[index].write_to(cleared);
}

}  // namespace
}  // namespace twinfer::c_api

using namespace twinfer::c_api;

twinfer_status twinfer_backend_open(const char* name, twinfer_backend* backend) {
  return guarded([&] {
    *not_null(backend, "backend") = {};
    backend->id = handles().insert(Kind::backend, std::make_shared<BackendObject>(
                                                      handles().share_runtime(), name ? name : ""));
  });
}

twinfer_status twinfer_backend_release(twinfer_backend backend) {
  return guarded([&] { handles().take(Kind::backend, backend.id); });
}

twinfer_status twinfer_backend_set_limits(twinfer_backend backend, size_t max_active,
                                          size_t max_queued) {
  return guarded([&] { find(backend)->manager().set_limits({max_active, max_queued}); });
}

twinfer_status twinfer_backend_get_counters(twinfer_backend backend, twinfer_counters* counters) {
  return guarded([&] {
    const twinfer::QueueCounters now = find(backend)->manager().counters();
    twinfer_counters& cleared = clear_struct(counters, "counters");
    cleared = {cleared.struct_size, now.networks,  now.queued, now.active,   now.refused,
               now.accepted,        now.succeeded, now.failed, now.cancelled};
  });
}

twinfer_status twinfer_backend_check(twinfer_backend backend, const twinfer_model* model,
                                     twinfer_report_node report, void* context) {
  return guarded([&] {
    const auto object = find(backend);
    const std::vector nodes = object->check(read_struct(model, "model"));
    if (nodes.empty()) return;
    for (const auto& [name, op, reason] : nodes) {
      if (report) report(context, name.c_str(), op.c_str(), reason.c_str());
    }
    throw Refusal{TWINFER_UNSUPPORTED,
                  std::to_string(nodes.size()) +
                      " of the model's parts cannot run; the first: " + nodes[0].reason};
  });
}

twinfer_status twinfer_graph_load(twinfer_backend backend, const twinfer_model* model,
                                  const twinfer_graph_options* options, twinfer_graph* graph) {
  return guarded([&] {
    *not_null(graph, "graph") = {};
    const auto object = find(backend);
    const auto settings = options ? read_struct(options, "options") : twinfer_graph_options{};
    const twinfer::Session session = object->load(read_struct(model, "model"), settings);
    const bool is_host_managed = (settings.flags & TWINFER_GRAPH_HOST_MANAGED) != 0;
    graph->id = handles().insert(Kind::graph,
                                 std::make_shared<GraphObject>(*object, session, is_host_managed));
  });
}

twinfer_status twinfer_graph_release(twinfer_graph graph) {
  return guarded([&] {
    find(graph)->leave_manager();
    handles().take(Kind::graph, graph.id);
  });
}

twinfer_status twinfer_graph_get_counts(twinfer_graph graph, size_t* inputs, size_t* outputs) {
  return guarded([&] {
    const auto object = find(graph);
    if (inputs) *inputs = object->inputs().size();
    if (outputs) *outputs = object->outputs().size();
  });
}

twinfer_status twinfer_graph_get_input(twinfer_graph graph, size_t index,
                                       twinfer_description* description) {
  return guarded([&] { describe(find(graph)->inputs(), index, description); });
}

twinfer_status twinfer_graph_get_output(twinfer_graph graph, size_t index,
                                        twinfer_description* description) {
  return guarded([&] { describe(find(graph)->outputs(), index, description); });
}

twinfer_status twinfer_graph_get_metadata(twinfer_graph graph, twinfer_report_property report,
                                          void* context) {
  return guarded([&] {
    const auto object = find(graph);
    if (!report) refuse_argument("report is null");
    for (const auto& [key, value] : object->metadata().properties)
      report(context, key.c_str(), value.c_str(), value.size());
  });
}

twinfer_status twinfer_graph_run(twinfer_graph graph, const twinfer_request* request) {
  return guarded([&] { find(graph)->run(read_struct(request, "request")); });
}

twinfer_status twinfer_graph_submit(twinfer_graph graph, const twinfer_request* request,
                                    twinfer_event* event) {
  return guarded([&] {
    *not_null(event, "event") = {};
    event->id = handles().insert(Kind::event, find(graph)->submit(read_struct(request, "request")));
  });
}

twinfer_status twinfer_event_wait(twinfer_event event, double milliseconds) {
  bool has_fired = false;
  const twinfer_status status = guarded([&] {
    const auto object = find(event);
    if (std::isnan(milliseconds)) refuse_argument("the time to wait is not a number");
    has_fired = milliseconds < 0 ||
                object->event().wait_for(std::chrono::duration<double, std::milli>(milliseconds));
    if (has_fired) object->require_success();
  });
  // Not thrown, so that polling is cheap.
  if (status == TWINFER_OK && !has_fired) return record(TWINFER_PENDING, "the run has not ended");
  return status;
}

twinfer_status twinfer_event_cancel(twinfer_event event) {
  return guarded([&] { find(event)->event().cancel(); });
}

twinfer_status twinfer_event_get_output(twinfer_event event, const char* name,
                                        twinfer_tensor* tensor) {
  return guarded(
      [&] { find(event)->get_output(not_null(name, "name"), clear_struct(tensor, "tensor")); });
}

twinfer_status twinfer_event_get_trace(twinfer_event event, const char** json) {
  return guarded([&] {
    *not_null(json, "json") = nullptr;
    *json = find(event)->trace_json();
  });
}

twinfer_status twinfer_event_release(twinfer_event event) {
  return guarded([&] {
    // Another thread may still be waiting on the object, so its destructor would be too late.
    find(event)->stop();
    handles().take(Kind::event, event.id);
  });
}
