#include "engine/onnx/rare_readers.h"

#include <cstring>

#include "engine/core/strings.h"
#include "engine/onnx/node_reader.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

/// Where a sparse tensor's element goes. `indices` has that very number, or a row of coordinates.
size_t dense_index(const Tensor& indices, size_t element, const Shape& shape) {
  const Shape flat{static_cast<int64_t>(element_count(shape))};
  const Shape& sizes = indices.shape().size() == 1 ? flat : shape;
  int64_t index = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto coordinate = element_at<int64_t>(indices.view(), element * sizes.size() + axis);
    if (coordinate < 0 || coordinate >= sizes[axis])
      reject({"index ", coordinate, " is out of range for shape ", shape});
    index = index * sizes[axis] + coordinate;
  }
  return static_cast<size_t>(index);
}

Tensor densified(Allocator& allocator, const Tensor& values, const Tensor& indices,
                 const Shape& shape) {
  Tensor dense = zeros(allocator, values.type(), shape);
  const size_t width = width_of(values.type());
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(dense.as<std::byte>() + dense_index(indices, i, shape) * width,
                values.as<std::byte>() + i * width, width);
  }
  return dense;
}

Tensor tensor_of(const google::protobuf::RepeatedPtrField<std::string>& field, ShapeView shape,
                 Allocator& allocator) {
  if (static_cast<size_t>(field.size()) != element_count(shape))
    reject({"it is string ", shape, ", but holds ", field.size(), " elements"});
  return make_strings(allocator, shape,
                      [&](size_t i) -> std::string_view { return field[static_cast<int>(i)]; });
}

ElementType element_type_of(const onnx::TypeProto& type) {
  if (!type.has_tensor_type())
    decline({"its type is not a tensor, a sequence of tensors, a map, or a sequence of maps"});
  return element_type_numbered(type.tensor_type().elem_type());
}

/// Moves a subgraph of one input and one output into the graph. Without one, the input is the
/// output.
Value* inline_modifier(const Node& node, const char* name, Value* input, Graph& graph) {
  const Subgraph* subgraph = node.subgraph(name);
  if (!subgraph) return input;
  Graph& inner = *subgraph->graph;
  if (inner.inputs.size() != subgraph->captures + 1 || inner.outputs.size() != 1)
    reject({name, " must have one input and one output"});
  std::vector<Value*> outer(inner.values.size());
  for (size_t i = 0; i < inner.inputs.size(); ++i)
    outer[inner.inputs[i]->id] = i == 0 ? input : node.inputs[subgraph->first_capture + i - 1];
  const auto connected = [&](Value* value) {
    return value && outer[value->id] ? outer[value->id] : value;
  };
  Value* const result = connected(inner.outputs[0]);
  for (auto& each : inner.nodes) {
    std::ranges::transform(each->inputs, each->inputs.begin(), connected);
    graph.nodes.push_back(std::move(each));
  }
  for (auto& value : inner.values) {
    value->id = graph.values.size();
    graph.values.push_back(std::move(value));
  }
  return result;
}

}  // namespace

void inline_flex_attention(const Node& node, Graph& graph) {
  const auto add = [&](std::string_view op, const Attributes& attributes,
                       std::vector<Value*> inputs, Value* output) {
    output->producer = graph.nodes
                           .emplace_back(std::make_unique<Node>(Node{node.name,
                                                                     &operator_named(op),
                                                                     kNewestOpset,
                                                                     attributes,
                                                                     std::move(inputs),
                                                                     {output}}))
                           .get();
    return output;
  };
  Value* scores = add("twinfer.FlexScores", node.attributes, {node.inputs[0], node.inputs[1]},
                      graph.add_value(""));
  Value* weights =
      add("Softmax", {}, {inline_modifier(node, "score_mod", scores, graph)}, graph.add_value(""));
  add("twinfer.FlexResult", {}, {node.inputs[2], inline_modifier(node, "prob_mod", weights, graph)},
      node.output());
}

Tensor read_strings(const onnx::TensorProto& proto, ShapeView shape, Allocator& allocator) {
  return tensor_of(proto.string_data(), shape, allocator);
}

void read_sparse_tensor(ByteRange range, const TensorReader& tensors, Value& value) try {
  using Proto = onnx::SparseTensorProto;
  Proto proto;
  std::optional<ByteRange> stored_values;
  std::optional<ByteRange> stored_indices;
  tensors.walker().parse(range, proto, [&](int field, ByteRange contents) {
    if (field == Proto::kValuesFieldNumber) stored_values = contents;
    if (field == Proto::kIndicesFieldNumber) stored_indices = contents;
    return field != Proto::kDimsFieldNumber;
  });
  if (!stored_values || !stored_indices) reject({"it lacks its values or its indices"});
  Value values;
  Value indices;
  tensors.read(*stored_values, values);
  if (value.name.empty()) value.name = values.name;
  tensors.read(*stored_indices, indices);

  const ElementType type = values.info.type;
  if (is_packed(type) || type == ElementType::string) decline({"it cannot hold ", type});
  const Shape shape = ShapeView(proto.dims().data(), static_cast<size_t>(proto.dims_size()));
  checked_byte_size(type, shape);
  const Shape count = settled_shape(values.info);
  const Shape given = settled_shape(indices.info);
  if (count.size() != 1 || is_floating(indices.info.type) || is_rare(indices.info.type) ||
      (given != count && given != Shape{count[0], std::ssize(shape)})) {
    reject({"values ", count, " and ", indices.info.type, " indices ", given, " do not fit shape ",
            shape});
  }
  value.info = TensorInfo(type, shape);
  value.loader = [&allocator = tensors.allocator(), name = value.name, values, indices, shape] {
    try {
      return densified(allocator, values.read(), indices.read(), shape);
    } catch (...) {
      rethrow_at(compose({"sparse tensor ", Quoted{name}}));
    }
  };
} catch (...) {
  rethrow_at(compose({"sparse tensor ", Quoted{value.name}}));
}

void read_rare_constant(const StoredAttribute& attribute, const TensorReader& tensors,
                        Value& value) {
  if (attribute.sparse_tensor) return read_sparse_tensor(*attribute.sparse_tensor, tensors, value);
  const onnx::AttributeProto& proto = attribute.proto;
  value.info = TensorInfo(
      proto.type() == onnx::AttributeProto::STRING
          ? make_strings(tensors.allocator(), {},
                         [&](size_t /*index*/) -> std::string_view { return proto.s(); })
          : tensor_of(proto.strings(), Shape{proto.strings_size()}, tensors.allocator()));
}

const onnx::TypeProto& read_container_type(const onnx::TypeProto& type, Placeholder& placeholder) {
  placeholder.is_optional = type.has_optional_type();
  const onnx::TypeProto& held = placeholder.is_optional ? type.optional_type().elem_type() : type;
  const bool is_list = held.has_sequence_type();
  const onnx::TypeProto& each = is_list ? held.sequence_type().elem_type() : held;
  if (each.has_map_type()) {
    placeholder.kind = is_list ? ValueKind::sequence_of_maps : ValueKind::map;
    placeholder.key_type = element_type_numbered(each.map_type().key_type());
    placeholder.type = element_type_of(each.map_type().value_type());
    if (placeholder.is_optional) decline({"an optional map is not supported"});
  } else {
    placeholder.kind = is_list ? ValueKind::sequence : ValueKind::tensor;
    placeholder.type = element_type_of(each);
  }
  return held;
}

}  // namespace twinfer::engine
