#include "engine/api/c/objects.h"

#include "engine/api/c/sized_struct.h"

namespace twinfer::c_api {
namespace {

void check_flags(uint32_t flags, uint32_t known, const char* name) {
  if ((flags & ~known) != 0)
    throw Refusal{TWINFER_UNSUPPORTED, std::string(name) + " has a flag of a later release"};
}

/// Calls `use` on each tensor of a caller's array. An error names the element.
template <class Use>
void for_each_tensor(const twinfer_tensor* first, size_t count, const char* name, const Use& use) {
  const std::vector<twinfer_tensor> tensors = read_structs(first, count, name);
  for (size_t i = 0; i < count; ++i) {
    const auto place = [&] { return name + ("[" + std::to_string(i) + "]: "); };
    try {
      not_null(tensors[i].name, "its name");
      use(tensors[i]);
    } catch (const Refusal& refusal) {
      throw Refusal{refusal.status, place() + refusal.message};
    } catch (const Error& error) {
      throw Error(error.code(), place() + error.what());
    }
  }
}

std::span<const int64_t> shape_of(const twinfer_tensor& tensor) {
  return {tensor.rank > 0 ? not_null(tensor.shape, "its shape") : nullptr, tensor.rank};
}

std::span<std::byte> bytes_of(const twinfer_tensor& tensor) {
  if (tensor.byte_count == 0) return {};
  return {static_cast<std::byte*>(not_null(tensor.data, "its data")), tensor.byte_count};
}

/// Absent if the model is a file.
std::optional<std::span<const std::byte>> bytes_of(const twinfer_model& model) {
  if (!model.path == !model.bytes) refuse_argument("a model needs either a path or bytes");
  if (model.path) return std::nullopt;
  return std::span(static_cast<const std::byte*>(model.bytes), model.byte_count);
}

void add_weights(const twinfer_model& model, SessionOptions& options) {
  for_each_tensor(model.weights, model.weight_count, "weights", [&](const twinfer_tensor& weight) {
    const std::span shape = shape_of(weight);
    options.weights.push_back(
        {weight.name, static_cast<ElementType>(weight.type), {shape.begin(), shape.end()}});
    if (weight.data || !model.read_weight) options.weights.back().bytes = bytes_of(weight);
  });
  if (!model.read_weight) return;
  options.read_weight = [&model](const WeightDescriptor& weight, std::span<std::byte> into) {
    const int result =
        model.read_weight(model.read_weight_context, weight.name.c_str(), into.data(), into.size());
    if (result != 0) throw Error(ErrorCode::io, "read_weight returned " + std::to_string(result));
  };
}

}  // namespace

BackendObject::BackendObject(std::shared_ptr<SharedRuntime> shared, std::string name)
    : shared_(std::move(shared)), name_(std::move(name)), manager_(runtime().host_manager(name_)) {}

std::string BackendObject::new_network_name() const {
  return "graph " + std::to_string(++shared_->graphs_loaded);
}

Session BackendObject::load(const twinfer_model& model, const twinfer_graph_options& given) const {
  check_flags(given.flags,
              TWINFER_GRAPH_HOST_MANAGED | TWINFER_GRAPH_REPRODUCIBLE |
                  TWINFER_GRAPH_FIXED_INITIALIZERS | TWINFER_GRAPH_NO_WINOGRAD | TWINFER_GRAPH_HALF,
              "options");
  SessionOptions options;
  options.backend = name_;
  options.threads = given.threads;
  options.reproducible = (given.flags & TWINFER_GRAPH_REPRODUCIBLE) != 0;
  options.overridable_initializers = (given.flags & TWINFER_GRAPH_FIXED_INITIALIZERS) == 0;
  options.winograd = (given.flags & TWINFER_GRAPH_NO_WINOGRAD) == 0;
  options.half = (given.flags & TWINFER_GRAPH_HALF) != 0;
  options.max_sequence_length = given.max_sequence_length;
  if (given.max_batch_size != 0) options.max_batch_size = given.max_batch_size;
  options.memory_limit = static_cast<size_t>(std::min<uint64_t>(given.memory_limit, SIZE_MAX));
  options.time_limit_ms = given.time_limit_ms;
  if (given.seed != 0) options.seed = given.seed;
  add_weights(model, options);
  const auto bytes = bytes_of(model);
  return bytes ? runtime().load_bytes(*bytes, options) : runtime().load_file(model.path, options);
}

std::vector<UnsupportedNode> BackendObject::check(const twinfer_model& model) const {
  const auto bytes = bytes_of(model);
  return bytes ? runtime().check_bytes(*bytes) : runtime().check_file(model.path);
}

EventObject::EventObject(BackendObject backend, Event event, std::optional<Trace> trace)
    : backend_(std::move(backend)), event_(std::move(event)), trace_(std::move(trace)) {}

void EventObject::stop() const {
  event_.cancel();
  event_.wait();
}

void EventObject::require_success() const {
  if (const std::optional<Error> error = event_.error()) throw Error(*error);
}

void EventObject::get_output(std::string_view name, twinfer_tensor& tensor) {
  require_success();
  const auto lock = mutex_.lock();
  if (entries_.empty()) entries_ = event_.bindings().entries();
  for (auto& [placeholder, output] : entries_) {
    if (placeholder.role() != Placeholder::Role::output || placeholder.name() != name) continue;
    tensor.name = placeholder.name().c_str();
    tensor.type = static_cast<twinfer_type>(output.type());
    tensor.rank = output.shape().size();
    tensor.shape = output.shape().data();
    tensor.data = output.bytes().data();
    tensor.byte_count = output.bytes().size();
    return;
  }
  refuse_argument("the request computed no output of that name");
}

const char* EventObject::trace_json() {
  if (!trace_) refuse_argument("the request did not have the flag TWINFER_REQUEST_TRACE");
  event_.wait();
  const auto lock = mutex_.lock();
  if (trace_json_.empty()) trace_json_ = trace_->chrome_json();
  return trace_json_.c_str();
}

Description::Description(TensorDescription source) : source_(std::move(source)) {
  if (!source_.shape) return;
  for (const Dimension& dimension : *source_.shape) {
    shape_.push_back(dimension.size.value_or(-1));
    dimension_names_.push_back(dimension.name.c_str());
  }
}

void Description::write_to(twinfer_description& description) const {
  description.name = source_.name.c_str();
  description.type = static_cast<twinfer_type>(source_.type);
  description.rank = source_.shape ? static_cast<int32_t>(shape_.size()) : -1;
  description.shape = shape_.data();
  description.dimension_names = dimension_names_.data();
}

GraphObject::GraphObject(BackendObject backend, const Session& session, bool is_host_managed)
    : backend_(std::move(backend)), session_(session), placeholders_(session.placeholders()) {
  for (TensorDescription& input : session.inputs()) inputs_.emplace_back(std::move(input));
  for (TensorDescription& output : session.outputs()) outputs_.emplace_back(std::move(output));
  if (!is_host_managed) return;
  network_ = backend_.new_network_name();
  session_ = backend_.manager().add(network_, session);
}

void GraphObject::leave_manager() {
  const auto lock = mutex_.lock();
  if (!network_.empty()) backend_.manager().remove(network_);
  network_.clear();
}

void GraphObject::run(const twinfer_request& request) const {
  if ((request.flags & TWINFER_REQUEST_TRACE) != 0)
    refuse_argument("a trace needs an event: use twinfer_graph_submit");
  if (request.output_count == 0)
    refuse_argument("the request has no buffer for any output: use twinfer_graph_submit");
  Call call = bind(request, false);
  session_.run(call.bindings, call.options);
}

std::shared_ptr<EventObject> GraphObject::submit(const twinfer_request& request) const {
  Call call = bind(request, true);
  const Event event = session_.submit(std::move(call.bindings), call.options);
  try {
    return std::make_shared<EventObject>(backend_, event, call.options.trace);
  } catch (...) {
    // The caller gets no event, so it will take its buffers to be free.
    event.cancel();
    event.wait();
    throw;
  }
}

GraphObject::Call GraphObject::bind(const twinfer_request& request, bool has_event) const {
  check_flags(request.flags, TWINFER_REQUEST_TRACE, "request");
  Call call{session_.create_bindings(), {.priority = request.priority}};
  if ((request.flags & TWINFER_REQUEST_TRACE) != 0) call.options.trace.emplace();
  for_each_tensor(request.inputs, request.input_count, "inputs", [&](const twinfer_tensor& input) {
    call.bindings.insert(placeholder_of(input, false), borrow(input));
  });
  for_each_tensor(request.outputs, request.output_count, "outputs",
                  [&](const twinfer_tensor& output) {
                    const Placeholder placeholder = placeholder_of(output, true);
                    call.options.outputs.push_back(placeholder.name());
                    if (output.data || !has_event)
                      call.bindings.insert(placeholder, borrow(output));
                  });
  return call;
}

/// An input and an output may share a name.
Placeholder GraphObject::placeholder_of(const twinfer_tensor& tensor, bool is_output) const {
  for (const Placeholder& placeholder : placeholders_) {
    if ((placeholder.role() == Placeholder::Role::output) == is_output &&
        placeholder.name() == tensor.name) {
      return placeholder;
    }
  }
  // For a name that the model lacks, this throws with the names that it has.
  static_cast<void>(session_.placeholder(tensor.name));
  throw Refusal{TWINFER_INVALID_INPUT, is_output ? "it names an input" : "it names an output"};
}

Tensor GraphObject::borrow(const twinfer_tensor& tensor) const {
  return backend_.runtime().borrow_tensor(static_cast<ElementType>(tensor.type), shape_of(tensor),
                                          bytes_of(tensor));
}

}  // namespace twinfer::c_api
