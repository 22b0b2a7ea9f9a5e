#include "engine/api/access.h"

#include "engine/onnx/model_reader.h"

namespace twinfer::engine {
namespace {

template <class Pointer>
const Pointer& checked(const Pointer& pointer) {
  if (!pointer) fail(ErrorCode::invalid_argument, {"the object has been moved from"});
  return pointer;
}

}  // namespace

twinfer::Tensor ApiAccess::wrap(const Tensor& tensor) {
  twinfer::Tensor wrapped;
  wrapped.tensor_ = std::make_shared<Tensor>(tensor);
  return wrapped;
}

twinfer::Bindings ApiAccess::create_bindings(const InlineGraph& graph) {
  twinfer::Bindings bindings;
  bindings.bindings_ = std::make_unique<PlaceholderBindings>(graph.signature());
  return bindings;
}

const Tensor& ApiAccess::unwrap(const twinfer::Tensor& tensor) { return *checked(tensor.tensor_); }

PlaceholderBindings& ApiAccess::unwrap(const twinfer::Bindings& bindings) {
  return *checked(bindings.bindings_);
}

InlineGraph& ApiAccess::unwrap(const twinfer::Session& session) { return *checked(session.graph_); }

const std::shared_ptr<Runtime>& ApiAccess::unwrap(const twinfer::Runtime& runtime) {
  return checked(runtime.runtime_);
}

twinfer::Session ApiAccess::load(const twinfer::Runtime& runtime, const ByteSource& source,
                                 const SessionOptions& options, std::string_view place) {
  if (options.threads < 0 || options.threads > int{kMostThreads}) {
    fail(ErrorCode::invalid_argument,
         {"threads must be from 0 to ", kMostThreads, ", not ", options.threads});
  }
  const std::shared_ptr<Runtime>& owner = unwrap(runtime);
  const GraphConfig config{owner->platform().grant_threads(static_cast<size_t>(options.threads)),
                           options.reproducible, options.instruction_set};
  twinfer::Session session;
  session.graph_ = std::make_shared<InlineGraph>(owner, config, options.backend);
  try {
    session.graph_->load([&] { return read_model(source, owner->allocator()); });
  } catch (...) {
    rethrow_at(place);
  }
  return session;
}

}  // namespace twinfer::engine
