#include "engine/quantize/model/graph_builder.h"

#include <utility>

#include "engine/ops/catalog.h"

namespace twinfer::engine::quant {

void GraphBuilder::rebuild(Graph& graph, FunctionRef<void(GraphBuilder&, Node&)> visit) {
  GraphBuilder builder(graph);
  for (const auto& node : std::exchange(graph.nodes, {})) {
    builder.opset_ = node->opset;
    try {
      visit(builder, *node);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      rethrow_at(describe(*node));
    }
  }
}

Node& GraphBuilder::append(const Node& node) {
  Node& added = *graph_.nodes.emplace_back(std::make_unique<Node>(node));
  for (Value* output : added.outputs) output->producer = &added;
  return added;
}

Value* GraphBuilder::emit(const std::string& name, std::string_view op, std::vector<Value*> inputs,
                          const Attributes& attributes) {
  while (!inputs.back()) inputs.pop_back();
  return append({"",
                 &operator_named(op),
                 opset_,
                 attributes,
                 std::move(inputs),
                 {graph_.add_value(name)}})
      .output();
}

void GraphBuilder::redirect_to(Value* output) {
  Node& last = *graph_.nodes.back();
  last.outputs = {output};
  output->producer = &last;
}

Value* GraphBuilder::constant(const std::string& name, const Tensor& tensor) {
  Value* value = graph_.add_constant(tensor);
  value->name = name;
  return value;
}

Value* GraphBuilder::cast(Value* value, ElementType type) {
  return emit(value->name + "_cast", "Cast", {value},
              Attributes().set_integer("to", static_cast<int64_t>(type)));
}

Value* GraphBuilder::float16s(const std::string& name, const Tensor& floats) {
  return cast(constant(name, converted(graph_.allocator(), floats.view(), ElementType::float16)),
              ElementType::float32);
}

Value* GraphBuilder::integers(const std::string& name, ShapeView list) {
  return constant(name, Tensor::of<int64_t>(graph_.allocator(), ElementType::int64,
                                            Shape{std::ssize(list)}, list));
}

Value* GraphBuilder::floats(const std::string& name, ShapeView shape,
                            std::span<const float> numbers) {
  return constant(name, Tensor::of(graph_.allocator(), ElementType::float32, shape, numbers));
}

Value* GraphBuilder::scalar(const std::string& name, double number, ElementType type) {
  const Tensor tensor(graph_.allocator(), type, {});
  write_elements(&number, 1, tensor.view(), 0);
  return constant(name, tensor);
}

}  // namespace twinfer::engine::quant
