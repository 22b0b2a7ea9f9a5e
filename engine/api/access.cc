#include "engine/api/access.h"

namespace twinfer::engine {
namespace {

template <class Pointer>
const Pointer& checked(const Pointer& pointer) {
  if (!pointer) fail(ErrorCode::invalid_argument, {"the object has been moved from"});
  return pointer;  // NOLINT(bugprone-return-const-ref-from-parameter): it is always a member.
}

}  // namespace

twinfer::Tensor ApiAccess::wrap(const Tensor& tensor) {
  twinfer::Tensor wrapped;
  wrapped.tensor_ = std::make_shared<Tensor>(tensor);
  return wrapped;
}

twinfer::Bindings ApiAccess::wrap(PlaceholderBindings bindings) {
  twinfer::Bindings wrapped;
  wrapped.bindings_ = std::make_unique<PlaceholderBindings>(std::move(bindings));
  return wrapped;
}

twinfer::Placeholder ApiAccess::wrap(const std::shared_ptr<const Signature>& signature,
                                     size_t index) {
  twinfer::Placeholder wrapped;
  wrapped.signature_ = signature;
  wrapped.index_ = index;
  return wrapped;
}

twinfer::Session ApiAccess::wrap(SessionState state) {
  twinfer::Session wrapped;
  wrapped.state_ = std::make_shared<const SessionState>(std::move(state));
  return wrapped;
}

twinfer::Event ApiAccess::wrap(EventState state) {
  twinfer::Event wrapped;
  wrapped.state_ = std::make_shared<EventState>(std::move(state));
  return wrapped;
}

twinfer::HostManager ApiAccess::wrap(std::shared_ptr<HostManager> manager) {
  twinfer::HostManager wrapped;
  wrapped.manager_ = std::move(manager);
  return wrapped;
}

twinfer::Profile ApiAccess::wrap(std::shared_ptr<const quant::Profile> profile) {
  twinfer::Profile wrapped;
  wrapped.profile_ = std::move(profile);
  return wrapped;
}

twinfer::Quantizer ApiAccess::wrap(std::shared_ptr<QuantizerState> state) {
  twinfer::Quantizer wrapped;
  wrapped.state_ = std::move(state);
  return wrapped;
}

const Tensor& ApiAccess::unwrap(const twinfer::Tensor& tensor) { return *checked(tensor.tensor_); }

PlaceholderBindings& ApiAccess::unwrap(const twinfer::Bindings& bindings) {
  return *checked(bindings.bindings_);
}

const Placeholder& ApiAccess::unwrap(const twinfer::Placeholder& placeholder) {
  return (*checked(placeholder.signature_))[placeholder.index_];
}

const SessionState& ApiAccess::unwrap(const twinfer::Session& session) {
  return *checked(session.state_);
}

const EventState& ApiAccess::unwrap(const twinfer::Event& event) { return *checked(event.state_); }

const std::shared_ptr<Trace>& ApiAccess::unwrap(const twinfer::Trace& trace) {
  return checked(trace.trace_);
}

const std::shared_ptr<HostManager>& ApiAccess::unwrap(const twinfer::HostManager& manager) {
  return checked(manager.manager_);
}

const std::shared_ptr<Runtime>& ApiAccess::unwrap(const twinfer::Runtime& runtime) {
  return state_of(runtime).runtime;
}

RuntimeState& ApiAccess::state_of(const twinfer::Runtime& runtime) {
  return *checked(runtime.state_);
}

const quant::Profile& ApiAccess::unwrap(const twinfer::Profile& profile) {
  return *checked(profile.profile_);
}

QuantizerState& ApiAccess::unwrap(const twinfer::Quantizer& quantizer) {
  return *checked(quantizer.state_);
}

size_t ApiAccess::index_of(const PlaceholderKey& key, const Signature& signature) {
  if (!key.placeholder_) return signature.index_of(key.name_);
  if (key.placeholder_->signature_.get() != &signature) {
    fail(ErrorCode::invalid_argument,
         {"placeholder ", Quoted{key.placeholder_->name()}, " belongs to another session"});
  }
  return key.placeholder_->index_;
}

TensorDescription describe(const Placeholder& placeholder) {
  TensorDescription description{placeholder.name, placeholder.type,        std::nullopt,
                                placeholder.kind, placeholder.is_optional, placeholder.key_type};
  if (!placeholder.shape) return description;
  std::vector<Dimension>& dimensions = description.shape.emplace();
  for (const auto& [size, name] : *placeholder.shape) dimensions.push_back({size, name});
  return description;
}

size_t checked_argument_bytes(ElementType type, ShapeView shape) {
  if (type == ElementType::string)
    fail(ErrorCode::invalid_argument, {"a tensor of type 8, string, cannot be made this way"});
  if (byte_size(type, 1) == 0)
    fail(ErrorCode::invalid_argument, {"there is no element type ", static_cast<int>(type)});
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    fail(ErrorCode::invalid_argument, {"shape ", shape, " has a negative dimension"});
  }
  return checked_byte_size(type, shape);
}

}  // namespace twinfer::engine
