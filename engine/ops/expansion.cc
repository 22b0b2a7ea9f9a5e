#include "engine/ops/expansion.h"

#include "engine/core/conversion.h"

namespace twinfer::engine {

Value* Expansion::emit(std::string_view op, std::span<Value* const> inputs,
                       const Attributes& attributes) {
  return emit_outputs(1, op, inputs, attributes)[0];
}

Value* Expansion::emit(std::string_view op, std::initializer_list<Value*> inputs) {
  return emit(op, inputs, {});
}

Value* Expansion::emit(std::string_view op, std::initializer_list<Value*> inputs,
                       const Attributes& attributes) {
  return emit(op, std::span(inputs.begin(), inputs.size()), attributes);
}

Value* Expansion::scalar(double value, ElementType type) {
  const Tensor tensor(graph().allocator(), type, {});
  write_elements(&value, 1, tensor.view(), 0);
  return graph().add_constant(tensor);
}

Value* Expansion::integers(ShapeView list) {
  return graph().add_constant(
      Tensor::of(graph().allocator(), ElementType::int64, Shape{std::ssize(list)}, list));
}

}  // namespace twinfer::engine
