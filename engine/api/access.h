// Joins the public API's opaque classes to the engine's. Not for users.
#pragma once

#include "engine/api/twinfer.h"
#include "engine/runtime/inline_graph.h"

namespace twinfer::engine {

struct ApiAccess {
  static twinfer::Tensor wrap(const Tensor& tensor);
  static twinfer::Bindings create_bindings(const InlineGraph& graph);
  static const Tensor& unwrap(const twinfer::Tensor& tensor);
  static PlaceholderBindings& unwrap(const twinfer::Bindings& bindings);
  static InlineGraph& unwrap(const twinfer::Session& session);
  static const std::shared_ptr<Runtime>& unwrap(const twinfer::Runtime& runtime);

  /// `place`, which may be empty, starts each error about the model.
  static twinfer::Session load(const twinfer::Runtime& runtime, const ByteSource& source,
                               const SessionOptions& options, std::string_view place = {});
};

}  // namespace twinfer::engine
