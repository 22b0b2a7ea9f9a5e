// The intermediate representation: nodes in running order, joined by values.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/function_ref.h"
#include "engine/graph/attributes.h"
#include "engine/graph/dim.h"
#include "engine/graph/load_budget.h"
#include "engine/graph/placeholder.h"

namespace twinfer::engine {

class Graph;
struct Node;
struct Operator;

/// What is known of a tensor before it is computed. While planning, every shape is constant.
struct TensorInfo {
  TensorInfo();
  TensorInfo(ElementType element_type, ShapeView dimensions);
  explicit TensorInfo(const Tensor& tensor);
  // Out of line, because every copy of these costs download size.
  TensorInfo(const TensorInfo&);
  TensorInfo& operator=(const TensorInfo&);
  ~TensorInfo();

  [[nodiscard]] bool is_tensor() const { return kind == ValueKind::tensor && !is_optional; }
  [[nodiscard]] bool is_sequence() const { return kind == ValueKind::sequence; }
  [[nodiscard]] bool has_keys() const { return kind >= ValueKind::map; }

  ElementType type = ElementType::float32;
  // Whatever is not a plain tensor has its elements' type, and no shape.
  ValueKind kind = ValueKind::tensor;
  bool is_optional = false;
  ElementType key_type = ElementType::int64;  // Of maps.
  std::optional<Dims> shape;                  // Absent when even the rank is unknown.
  std::optional<Dims> elements;               // Of a short list of integers made from shapes.
  Tensor constant;                            // The elements, if they are known and in memory.
};

/// The same kind and type of value, and nothing more.
TensorInfo kind_of(const TensorInfo& info);

/// True of a constant small enough to be read at once, so that rules and passes can look into it.
bool is_small(const TensorInfo& constant);

struct Value {
  size_t id = 0;  // Its place in Graph::values.
  std::string name;
  TensorInfo info;
  /// Reads a large constant from the model's source. It may be called only while loading.
  std::function<Tensor()> loader;
  Node* producer = nullptr;
  size_t uses = 0;       // By nodes, and as an output of the graph.
  bool is_kept = false;  // True of a constant that the weights manager has seen.

  [[nodiscard]] bool is_constant() const { return info.constant || loader; }
  /// The elements of a constant.
  [[nodiscard]] Tensor read() const { return info.constant ? info.constant : loader(); }
};

/// A branch or a body. Its inputs are its own, and then those that it takes from the graph outside.
struct Subgraph {
  std::string name;  // Of the attribute.
  std::shared_ptr<Graph> graph;
  /// The values from outside are these inputs of the node. One that is constant is left out there,
  /// and is a constant in the subgraph.
  size_t first_capture = 0;
  size_t captures = 0;
};

struct Node {
  std::string name;  // Its own, or its first output's.
  const Operator* op = nullptr;
  int opset = 0;
  Attributes attributes;
  std::vector<Value*> inputs;   // Null where an optional one is left out.
  std::vector<Value*> outputs;  // Never null.
  std::vector<Subgraph> subgraphs;

  [[nodiscard]] Value* input(size_t index) const {
    return index < inputs.size() ? inputs[index] : nullptr;
  }
  [[nodiscard]] Value* output() const { return outputs[0]; }
  /// The inputs that come before those which its subgraphs capture.
  [[nodiscard]] size_t own_inputs() const {
    return subgraphs.empty() ? inputs.size() : subgraphs[0].first_capture;
  }
  /// Null if there is none.
  [[nodiscard]] const Subgraph* subgraph(std::string_view attribute) const;
};

class Graph {
 public:
  explicit Graph(std::shared_ptr<Allocator> allocator);
  Graph(Graph&&) noexcept;
  ~Graph();

  /// An empty graph whose symbols differ from this one's.
  [[nodiscard]] Graph make_subgraph() const;
  /// A copy that shares only the constants' elements.
  [[nodiscard]] Graph clone() const;
  /// Calls `visit` with this graph, and then with each within it.
  void visit_graphs(FunctionRef<void(Graph&)> visit);

  Value* add_value(std::string_view name);
  Value* add_constant(const Tensor& tensor);
  /// A size that is not known to equal any other.
  Dim new_symbol() { return Dim::symbol(++*symbols_); }
  /// What an input's declaration proves.
  TensorInfo info_of(const Placeholder& input);
  [[nodiscard]] Allocator& allocator() const { return *allocator_; }
  /// Shared with its subgraphs.
  [[nodiscard]] LoadBudget& budget() const { return *budget_; }

  std::vector<std::unique_ptr<Node>> nodes;  // Each after those that it reads.
  std::vector<std::unique_ptr<Value>> values;
  Signature signature;
  std::vector<Value*> inputs;  // One for each of the signature's.
  std::vector<Value*> initializers;
  std::vector<Value*> outputs;
  /// The relative error of constants that were stored as half floats, for patterns to allow.
  float rounding_of_constants = 0;

 private:
  [[nodiscard]] Graph clone(std::shared_ptr<LoadBudget> budget) const;

  std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<LoadBudget> budget_ = std::make_shared<LoadBudget>(*allocator_);
  std::shared_ptr<uint32_t> symbols_ = std::make_shared<uint32_t>();
};

}  // namespace twinfer::engine
