#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "engine/backends/backend.h"

namespace twinfer::engine {

class Program;

/// Stands for a node that loading could not expand, because only a run knows the rank of one of its
/// inputs. It compiles the node alone, once for each set of ranks. Safe from any thread.
class LateExpansion final : public Layer {
 public:
  LateExpansion(const Node& node, std::span<const ActiveBackend> backends, GraphContext& context)
      : node_(node), backends_(backends), context_(context) {}

  [[nodiscard]] Mode mode() const override { return Mode::standalone; }

  /// Its inputs are the node's that are not constants, and its outputs those that are used.
  [[nodiscard]] const Program& program_for(std::span<const Datum> inputs) const;

 private:
  using Ranks = std::vector<size_t>;

  [[nodiscard]] Graph graph_for(const Ranks& ranks) const;

  const Node& node_;
  std::span<const ActiveBackend> backends_;
  GraphContext& context_;
  mutable std::vector<std::pair<Ranks, std::shared_ptr<const Program>>> programs_;
};

}  // namespace twinfer::engine
