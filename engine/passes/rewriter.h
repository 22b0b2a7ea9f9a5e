#pragma once

#include "engine/core/function_ref.h"
#include "engine/ops/expansion.h"
#include "engine/ops/operator.h"

namespace twinfer::engine {

/// One pass over a graph. It shows each node to a rule, in running order, and the rule may change
/// that node by looking back at its producers. Nodes that nothing uses any more are dropped.
class Rewriter final : public Expansion {
 public:
  using Rule = FunctionRef<void(Rewriter&, Node&)>;
  static void apply(Graph& graph, Rule rule);

  [[nodiscard]] Graph& graph() const override { return graph_; }
  /// The new node comes before the current one.
  std::vector<Value*> emit_outputs(size_t count, std::string_view op,
                                   std::span<Value* const> inputs,
                                   const Attributes& attributes) override;
  void replace(Value* output, Value* with) override;

  /// Moves a simplified subgraph of the current node into this graph, and gives its outputs.
  std::vector<Value*> splice(const Subgraph& subgraph);
  /// Leaves out one of the current node's inputs.
  void drop_input(size_t index);

  /// Makes the current node another operator, with the same output.
  void redefine(std::string_view op, std::span<Value* const> inputs,
                const Attributes& attributes = {});
  void redefine(std::string_view op, std::initializer_list<Value*> inputs,
                const Attributes& attributes = {}) {
    redefine(op, std::span(inputs.begin(), inputs.size()), attributes);
  }
  /// Replaces the current node by simpler ones, if its operator says how. One that needs a rank
  /// which only a run can know stays as it is.
  bool expand();

  /// Gives a node's outputs their types and shapes.
  void annotate(const Node& node);
  /// Computes the outputs of an annotated node now. Empty if they are not constant.
  std::vector<Tensor> fold(const Node& node);
  /// From now on, leaves to the run whatever the graph's budget has no room to fold. That suits
  /// what a file asks for. A pass that rearranges weights relies on its own folds.
  void keep_to_budget() { has_budget_ = true; }

 private:
  explicit Rewriter(Graph& graph) : graph_(graph) {}
  void count_uses();
  void release(std::vector<Value*> values);
  void follow_replacements(std::vector<Value*>& values) const;

  Graph& graph_;
  std::vector<std::unique_ptr<Node>> visited_;
  std::vector<Value*> replacements_;  // By the id of the value that is replaced.
  Node* current_ = nullptr;
  bool has_budget_ = false;
};

}  // namespace twinfer::engine
