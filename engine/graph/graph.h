// The intermediate representation: nodes in running order, joined by values.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/attributes.h"
#include "engine/graph/dim.h"
#include "engine/graph/placeholder.h"

namespace twinfer::engine {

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

  ElementType type = ElementType::float32;
  std::optional<Dims> shape;     // Absent when even the rank is unknown.
  std::optional<Dims> elements;  // Of a short list of integers made from shapes.
  Tensor constant;               // The elements, if they are known and in memory.
};

struct Value {
  size_t id = 0;  // Its place in Graph::values.
  std::string name;
  TensorInfo info;
  /// Reads a large constant from the model's source. It may be called only while loading.
  std::function<Tensor()> loader;
  Node* producer = nullptr;
  size_t uses = 0;  // By nodes, and as an output of the graph.

  [[nodiscard]] bool is_constant() const { return info.constant || loader; }
  /// The elements of a constant.
  [[nodiscard]] Tensor read() const { return info.constant ? info.constant : loader(); }
};

struct Node {
  std::string name;  // Its own, or its first output's.
  const Operator* op = nullptr;
  int opset = 0;
  Attributes attributes;
  std::vector<Value*> inputs;   // Null where an optional one is left out.
  std::vector<Value*> outputs;  // Never null.

  [[nodiscard]] Value* input(size_t index) const {
    return index < inputs.size() ? inputs[index] : nullptr;
  }
  [[nodiscard]] Value* output() const { return outputs[0]; }
};

class Graph {
 public:
  explicit Graph(std::shared_ptr<Allocator> allocator);
  Graph(Graph&&) noexcept;
  ~Graph();

  Value* add_value(std::string_view name);
  Value* add_constant(const Tensor& tensor);
  /// A size that is not known to equal any other.
  Dim new_symbol() { return Dim::symbol(++symbols_); }
  [[nodiscard]] Allocator& allocator() const { return *allocator_; }

  std::vector<std::unique_ptr<Node>> nodes;  // Each after those that it reads.
  std::vector<std::unique_ptr<Value>> values;
  Signature signature;
  std::vector<Value*> inputs;  // One for each of the signature's.
  std::vector<Value*> outputs;

 private:
  std::shared_ptr<Allocator> allocator_;
  uint32_t symbols_ = 0;
};

}  // namespace twinfer::engine
