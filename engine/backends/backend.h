#pragma once

#include "engine/backends/graph_context.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {

/// A node that a backend has made ready to run, at any shape, from several threads at once.
class Layer {
 public:
  virtual ~Layer() = default;

  /// True of a constant input that the layer has packed. A run gives its shape, but no data.
  [[nodiscard]] virtual bool has_packed(size_t /*input*/) const { return false; }
  /// Asked while planning, when the operands have shapes but no data.
  [[nodiscard]] virtual size_t scratch_bytes(const Operands& /*operands*/) const { return 0; }
  /// The node's rules have passed, and an output has elements.
  virtual void run(const Operands& operands, std::byte* scratch) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Throws if it cannot give what the context's config asks for.
  virtual void set_up(GraphContext& /*context*/) const {}
  /// Rewrites the graph to suit itself. Only the backend that the user chose is asked.
  virtual void optimize(Graph& /*graph*/) const {}
  /// Null if it leaves the node to the next backend. The node and context outlive the layer.
  [[nodiscard]] virtual std::unique_ptr<Layer> configure(const Node& node,
                                                         GraphContext& context) const = 0;
};

}  // namespace twinfer::engine
