// What the handles stand for.
#pragma once

#include <atomic>

#include "engine/api/c/twinfer.h"
#include "engine/api/twinfer.h"
#include "engine/core/locks.h"

namespace twinfer::c_api {

/// The one runtime behind all handles. It goes with the last of them.
struct SharedRuntime {
  Runtime runtime;
  std::atomic<uint64_t> graphs_loaded = 0;
};

class BackendObject {
 public:
  BackendObject(std::shared_ptr<SharedRuntime> shared, std::string name);

  [[nodiscard]] const Runtime& runtime() const { return shared_->runtime; }
  [[nodiscard]] const HostManager& manager() const { return manager_; }

  /// Gives the name of a network that no graph has had.
  [[nodiscard]] std::string new_network_name() const;
  [[nodiscard]] Session load(const twinfer_model& model, const twinfer_graph_options& given) const;
  [[nodiscard]] std::vector<UnsupportedNode> check(const twinfer_model& model) const;

 private:
  std::shared_ptr<SharedRuntime> shared_;
  std::string name_;
  HostManager manager_;
};

class EventObject {
 public:
  EventObject(BackendObject backend, Event event, std::optional<Trace> trace);
  EventObject(const EventObject&) = delete;
  EventObject& operator=(const EventObject&) = delete;
  ~EventObject() { stop(); }

  [[nodiscard]] const Event& event() const { return event_; }
  /// Once it returns, nothing uses the caller's buffers.
  void stop() const;

  // These wait. The first two throw the run's error.
  void require_success() const;
  void get_output(std::string_view name, twinfer_tensor& tensor);
  const char* trace_json();

 private:
  BackendObject backend_;  // Keeps the runtime, and so the host manager of its name.
  Event event_;
  std::optional<Trace> trace_;
  // Filled when first asked for, and then left alone, since callers point into them.
  engine::Mutex mutex_;
  std::vector<Bindings::Entry> entries_;
  std::string trace_json_;
};

/// A TensorDescription, laid out for C to point into.
class Description {
 public:
  explicit Description(TensorDescription source);
  Description(Description&&) = default;  // A copy would point into the original.

  void write_to(twinfer_description& description) const;

 private:
  TensorDescription source_;
  std::vector<int64_t> shape_;
  std::vector<const char*> dimension_names_;
};

class GraphObject {
 public:
  GraphObject(BackendObject backend, const Session& session, bool is_host_managed);
  GraphObject(const GraphObject&) = delete;
  GraphObject& operator=(const GraphObject&) = delete;
  ~GraphObject() { leave_manager(); }

  /// Throws ErrorCode::busy while the manager has requests for it. Does nothing the second time.
  void leave_manager();

  [[nodiscard]] const std::vector<Description>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Description>& outputs() const { return outputs_; }
  [[nodiscard]] const ModelMetadata& metadata() const { return session_.metadata(); }
  void run(const twinfer_request& request) const;
  [[nodiscard]] std::shared_ptr<EventObject> submit(const twinfer_request& request) const;

 private:
  struct Call {
    Bindings bindings;
    RunOptions options;
  };

  [[nodiscard]] Call bind(const twinfer_request& request, bool has_event) const;
  [[nodiscard]] Placeholder placeholder_of(const twinfer_tensor& tensor, bool is_output) const;
  [[nodiscard]] Tensor borrow(const twinfer_tensor& tensor) const;

  BackendObject backend_;
  Session session_;
  std::vector<Placeholder> placeholders_;
  std::vector<Description> inputs_;
  std::vector<Description> outputs_;
  engine::Mutex mutex_;
  std::string network_;  // Empty unless it is in the manager.
};

}  // namespace twinfer::c_api
