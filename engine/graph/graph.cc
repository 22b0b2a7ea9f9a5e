#include "engine/graph/graph.h"

namespace twinfer::engine {

TensorInfo::TensorInfo() = default;
TensorInfo::TensorInfo(const TensorInfo&) = default;
TensorInfo& TensorInfo::operator=(const TensorInfo&) = default;
TensorInfo::~TensorInfo() = default;

TensorInfo::TensorInfo(ElementType element_type, ShapeView dimensions)
    : type(element_type), shape(to_dims(dimensions)) {}

TensorInfo::TensorInfo(const Tensor& tensor) : TensorInfo(tensor.type(), tensor.shape()) {
  constant = tensor;
}

TensorInfo kind_of(const TensorInfo& info) {
  TensorInfo kind;
  kind.type = info.type;
  kind.kind = info.kind;
  kind.key_type = info.key_type;
  kind.is_optional = info.is_optional;
  return kind;
}

bool is_small(const TensorInfo& constant) {
  constexpr size_t kSmallBytes = 4096;
  return byte_size(constant.type, static_cast<size_t>(product(*constant.shape).value())) <=
         kSmallBytes;
}

Graph::Graph(std::shared_ptr<Allocator> allocator) : allocator_(std::move(allocator)) {}
Graph::Graph(Graph&&) noexcept = default;
Graph::~Graph() = default;

const Subgraph* Node::subgraph(std::string_view attribute) const {
  const auto found = std::ranges::find(subgraphs, attribute, &Subgraph::name);
  return found == subgraphs.end() ? nullptr : &*found;
}

Graph Graph::make_subgraph() const {
  Graph graph(allocator_);
  graph.symbols_ = symbols_;
  graph.budget_ = budget_;
  return graph;
}

Graph Graph::clone() const { return clone(std::make_shared<LoadBudget>(*budget_, *allocator_)); }

Graph Graph::clone(std::shared_ptr<LoadBudget> budget) const {
  Graph copy = make_subgraph();
  copy.budget_ = std::move(budget);
  copy.signature = signature;
  copy.rounding_of_constants = rounding_of_constants;
  for (const auto& value : values) copy.values.push_back(std::make_unique<Value>(*value));
  const auto mapped = [&](std::vector<Value*> list) {
    for (Value*& value : list) value = value ? copy.values[value->id].get() : nullptr;
    return list;
  };
  copy.inputs = mapped(inputs);
  copy.initializers = mapped(initializers);
  copy.outputs = mapped(outputs);
  for (const auto& original : nodes) {
    Node& node = *copy.nodes.emplace_back(std::make_unique<Node>(*original));
    node.inputs = mapped(node.inputs);
    node.outputs = mapped(node.outputs);
    for (Value* output : node.outputs) output->producer = &node;
    for (Subgraph& inner : node.subgraphs) {
      if (inner.graph) inner.graph = std::make_shared<Graph>(inner.graph->clone(copy.budget_));
    }
  }
  return copy;
}

void Graph::visit_graphs(FunctionRef<void(Graph&)> visit) {
  visit(*this);
  for (const auto& node : nodes) {
    for (const Subgraph& inner : node->subgraphs) {
      if (inner.graph) inner.graph->visit_graphs(visit);
    }
  }
}

TensorInfo Graph::info_of(const Placeholder& input) {
  TensorInfo info;
  info.type = input.type;
  info.kind = input.kind;
  info.is_optional = input.is_optional;
  info.key_type = input.key_type;
  if (!input.shape || input.is_optional) return info;
  Dims& shape = info.shape.emplace();
  // Files often use one name for dimensions that differ, so each free dimension gets its own
  // symbol.
  for (const auto& [size, name] : *input.shape) shape.push_back(size ? *size : new_symbol());
  return info;
}

Value* Graph::add_value(std::string_view name) {
  // About what a value takes, with the node that makes it and their places in a program.
  constexpr size_t kBytesPerValue = 1024;
  budget_->count_structure(kBytesPerValue + name.size());
  Value* value = values.emplace_back(std::make_unique<Value>()).get();
  value->id = values.size() - 1;
  value->name = name;
  return value;
}

Value* Graph::add_constant(const Tensor& tensor) {
  Value* value = add_value("");
  value->info = TensorInfo(tensor);
  return value;
}

}  // namespace twinfer::engine
