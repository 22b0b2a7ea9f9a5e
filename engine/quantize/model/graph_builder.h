#pragma once

#include "engine/graph/graph.h"

namespace twinfer::engine::quant {

/// Appends nodes to a graph just as they are given. Unlike a pass it infers and folds nothing, for
/// they are meant for a file.
class GraphBuilder {
 public:
  /// Calls `visit` with each of a graph's nodes in turn, after taking them all out.
  static void rebuild(Graph& graph, FunctionRef<void(GraphBuilder&, Node&)> visit);

  [[nodiscard]] Graph& graph() const { return graph_; }

  /// Nodes from now on follow at least this opset.
  void require_opset(int opset) { opset_ = std::max(opset_, opset); }

  Node& append(const Node& node);
  /// A nameless node, with a new output of this name.
  Value* emit(const std::string& name, std::string_view op, std::vector<Value*> inputs,
              const Attributes& attributes = {});
  /// Makes the last node's output an existing value.
  void redirect_to(Value* output);

  Value* cast(Value* value, ElementType type);

  Value* constant(const std::string& name, const Tensor& tensor);
  /// float32 numbers that the file holds as float16, behind a Cast which runtimes fold as they
  /// load.
  Value* float16s(const std::string& name, const Tensor& floats);
  Value* integers(const std::string& name, ShapeView list);
  Value* floats(const std::string& name, ShapeView shape, std::span<const float> numbers);
  Value* scalar(const std::string& name, double number, ElementType type = ElementType::float32);

 private:
  explicit GraphBuilder(Graph& graph) : graph_(graph) {}

  Graph& graph_;
  int opset_ = 0;
};

}  // namespace twinfer::engine::quant
