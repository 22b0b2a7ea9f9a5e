#include "engine/ops/expansion.h"

#include "engine/core/conversion.h"
#include "engine/ops/tensor/transpose.h"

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

Value* Expansion::cast(Value* value, ElementType type) {
  if (!value || value->info.type == type) return value;
  return emit("Cast", {value}, Attributes().set_integer("to", static_cast<int64_t>(type)));
}

Value* Expansion::sum(Value* a, Value* b) {
  if (a && b) return emit("Add", {a, b});
  return a ? a : b;
}

Value* Expansion::concat(int64_t axis, std::initializer_list<Value*> parts) {
  return emit("Concat", parts, Attributes().set_integer("axis", axis));
}

Value* Expansion::transpose(Value* value, ShapeView permutation) {
  return emit("Transpose", {value}, Attributes().set_integers("perm", permutation));
}

Value* Expansion::reshape(Value* value, std::initializer_list<Value*> sizes) {
  return emit("Reshape", {value, concat(0, sizes)}, Attributes().set_integer("allowzero", 1));
}

Value* Expansion::sizes_of(Value* value, int64_t first_axis, int64_t end_axis) {
  return emit("Shape", {value},
              Attributes().set_integer("start", first_axis).set_integer("end", end_axis));
}

Value* Expansion::size_of(Value* value, int64_t axis) {
  // Reads the size from a Transpose's input, since a Shape node on its output would keep it from
  // being fused.
  if (const Node* producer = value->producer; is(producer, "Transpose") && value->info.shape) {
    const size_t rank = value->info.shape->size();
    axis = permutation_of(producer->attributes, rank)[resolve_axis(axis, rank)];
    value = producer->inputs[0];
  }
  return sizes_of(value, axis, axis == -1 ? INT64_MAX : axis + 1);
}

Value* Expansion::indices_along(Value* value, int64_t axis) {
  Value* length = emit("Reshape", {size_of(value, axis), integers(ShapeView())});
  return emit("Range", {scalar(0, ElementType::int64), length, scalar(1, ElementType::int64)});
}

bool Expansion::replace_outputs(const Node& node, std::initializer_list<Value*> values) {
  std::vector<Value*> results(node.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const Value* output = node.outputs[i];
    if (output->uses > 0) results[i] = cast(std::data(values)[i], output->info.type);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) replace(node.outputs[i], results[i]);
  }
  return true;
}

const Dims& known_shape(const Value* value) {
  if (value->info.shape) return *value->info.shape;
  throw UnknownRank(ErrorCode::unsupported,
                    compose({"the rank of ", Quoted{value->name}, " cannot be known"}));
}

}  // namespace twinfer::engine
