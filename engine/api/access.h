// Joins the public API's opaque classes to the engine's. Not for users.
#pragma once

#include "engine/api/twinfer.h"
#include "engine/serve/host_manager_registry.h"

namespace twinfer::engine {

struct InstructionSet;

/// Where the engine's parts are put together.
struct RuntimeState {
  /// `sets` are those that this machine can run, best first.
  RuntimeState(std::unique_ptr<Platform> platform, std::vector<const InstructionSet*> sets);

  std::vector<const InstructionSet*> instruction_sets;
  std::shared_ptr<Runtime> runtime;
  HostManagerRegistry host_managers;
};

struct SessionState {
  std::shared_ptr<InlineGraph> graph;
  // Null unless it is host-managed.
  std::shared_ptr<HostManager> manager;
  std::shared_ptr<HostManager::Network> network;
};

struct EventState {
  std::shared_ptr<Request> request;
  std::shared_ptr<HostManager> manager;  // Null if the event has fired from the start.
};

struct ApiAccess {
  static twinfer::Tensor wrap(const Tensor& tensor);
  static twinfer::Bindings wrap(PlaceholderBindings bindings);
  static twinfer::Placeholder wrap(const std::shared_ptr<const Signature>& signature, size_t index);
  static twinfer::Session wrap(SessionState state);
  static twinfer::Event wrap(EventState state);
  static twinfer::HostManager wrap(std::shared_ptr<HostManager> manager);
  static twinfer::Profile wrap(std::shared_ptr<const quant::Profile> profile);
  static twinfer::Quantizer wrap(std::shared_ptr<QuantizerState> state);

  // These throw if the object has been moved from.
  static const Tensor& unwrap(const twinfer::Tensor& tensor);
  static PlaceholderBindings& unwrap(const twinfer::Bindings& bindings);
  static const Placeholder& unwrap(const twinfer::Placeholder& placeholder);
  static const SessionState& unwrap(const twinfer::Session& session);
  static const EventState& unwrap(const twinfer::Event& event);
  static const std::shared_ptr<Trace>& unwrap(const twinfer::Trace& trace);
  static const std::shared_ptr<HostManager>& unwrap(const twinfer::HostManager& manager);
  static const std::shared_ptr<Runtime>& unwrap(const twinfer::Runtime& runtime);
  static RuntimeState& state_of(const twinfer::Runtime& runtime);
  static const quant::Profile& unwrap(const twinfer::Profile& profile);
  static QuantizerState& unwrap(const twinfer::Quantizer& quantizer);

  /// Throws if it is not of this signature.
  static size_t index_of(const PlaceholderKey& key, const Signature& signature);
};

TensorDescription describe(const Placeholder& placeholder);

/// Throws unless a caller's type and shape can be a tensor's. Gives its bytes.
size_t checked_argument_bytes(ElementType type, ShapeView shape);

}  // namespace twinfer::engine
