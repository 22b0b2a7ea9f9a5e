#pragma once

#include "engine/backends/graph_context.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {

/// A node that a backend has made ready to run, at any shape, from several threads at once.
class Layer {
 public:
  enum class Mode {
    planned,     // `run` gets operands that the planner has laid out.
    standalone,  // `produce` gets inputs on the host, and makes its own outputs.
    on_device,   // The same, but inputs stay wherever they are.
  };

  virtual ~Layer() = default;

  [[nodiscard]] virtual Mode mode() const { return Mode::planned; }
  /// True of a constant input that the layer has packed. A run gives its shape, but no data.
  [[nodiscard]] virtual bool has_packed(size_t /*input*/) const { return false; }
  /// True if an output is a TokenCache.
  [[nodiscard]] virtual bool extends_caches() const { return false; }
  /// True if the output may be the very memory of an input of its own type and size.
  [[nodiscard]] virtual bool runs_in_place() const { return false; }
  /// Asked while planning, when the operands have shapes but no data.
  [[nodiscard]] virtual size_t scratch_bytes(const Operands& /*operands*/) const { return 0; }

  /// The node's rules have passed, and an output has elements.
  virtual void run(const Operands& /*operands*/, std::byte* /*scratch*/) const {}
  virtual void produce(const Production& /*call*/) const {}
};

/// A backend's answer for one node: a layer, or the reason why it leaves the node to the next.
struct Offer {
  std::unique_ptr<Layer> layer;
  std::string reason;
};

/// One backend's state for one graph. It outlives the layers that it makes.
class BackendContext {
 public:
  virtual ~BackendContext() = default;

  /// Takes nodes for itself, before any are fused. Passes leave those as they are.
  virtual void claim(Graph& /*graph*/) {}
  /// Rewrites the graph to suit itself.
  virtual void optimize(Graph& /*graph*/) {}
  /// The node outlives the layer.
  virtual Offer configure(const Node& node) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// True if it runs what the backend-neutral passes make of long-hand forms.
  [[nodiscard]] virtual bool takes_fused_nodes() const { return false; }
  /// Throws if it cannot give what the options ask for.
  [[nodiscard]] virtual std::unique_ptr<BackendContext> set_up(GraphContext& graph) const = 0;
};

/// One of the backends that a graph's nodes fall through.
struct ActiveBackend {
  std::shared_ptr<const Backend> backend;
  std::unique_ptr<BackendContext> context;
};

}  // namespace twinfer::engine
