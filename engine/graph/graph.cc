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

Graph::Graph(std::shared_ptr<Allocator> allocator) : allocator_(std::move(allocator)) {}
Graph::Graph(Graph&&) noexcept = default;
Graph::~Graph() = default;

Value* Graph::add_value(std::string_view name) {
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
