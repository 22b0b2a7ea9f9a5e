#include "engine/onnx/model_writer.h"

#include "engine/onnx/prepared_format.h"
#include "engine/ops/catalog.h"
#include "onnx-ml.pb.h"

namespace twinfer::engine {
namespace {

/// The first that has every element type which a graph may hold, and the opset that came with it.
constexpr int kIrVersion = 10;
constexpr int kDefaultOpset = 21;

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int32_t>(tensor.type()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  proto.set_raw_data(tensor.bytes().data(), tensor.bytes().size());
}

void write_attribute(const Attribute& attribute, onnx::AttributeProto& proto) {
  using Proto = onnx::AttributeProto;
  using enum Attribute::Kind;
  // In the order of the kinds.
  constexpr std::array kTypes{Proto::INT,    Proto::FLOAT,   Proto::STRING, Proto::INTS,
                              Proto::FLOATS, Proto::STRINGS, Proto::TENSOR};
  proto.set_name(attribute.name);
  proto.set_type(kTypes[static_cast<size_t>(attribute.kind)]);
  if (attribute.kind == integer) return proto.set_i(attribute.integers[0]);
  if (attribute.kind == real) return proto.set_f(attribute.reals[0]);
  if (attribute.kind == text) return proto.set_s(attribute.text);
  if (attribute.kind == tensor) return write_tensor(attribute.tensor, *proto.mutable_t());
  for (const int64_t number : attribute.integers) proto.add_ints(number);
  for (const float number : attribute.reals) proto.add_floats(number);
  for (const std::string& item : attribute.texts) proto.add_strings(item);
}

void write_placeholder(const Placeholder& placeholder, const std::string& name, ElementType type,
                       onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  auto& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int32_t>(type));
  if (!placeholder.shape) return;
  auto& shape = *tensor.mutable_shape();
  for (const auto& [size, label] : *placeholder.shape) {
    auto& dimension = *shape.add_dim();
    if (size) dimension.set_dim_value(*size);
    if (!size && !label.empty()) dimension.set_dim_param(label);
  }
}

class GraphWriter {
 public:
  /// `prefix` starts the name of every value that has no name in the model's signature.
  GraphWriter(const Graph& graph, std::string prefix, onnx::GraphProto& proto)
      : graph_(graph), prefix_(std::move(prefix)), proto_(proto), names_(graph.values.size()) {}

  void write(bool is_main) {
    proto_.set_name(prefix_);
    const Signature& signature = graph_.signature;
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const Value& input = *graph_.inputs[i];
      if (is_main) names_[input.id] = signature.inputs[i].name;
      write_placeholder(signature.inputs[i], name_of(&input), input.info.type, *proto_.add_input());
    }
    for (const auto& node : graph_.nodes) write_node(*node);
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      const Value& output = *graph_.outputs[i];
      const std::string name = is_main ? signature.outputs[i].name : compose({prefix_, "out", i});
      write_placeholder(signature.outputs[i], name, output.info.type, *proto_.add_output());
      // An output may be an input, or be listed twice.
      if (is_main && signature.find(name) != signature.first_output() + i) continue;
      onnx::NodeProto& identity = add_node("Identity", name);
      identity.add_input(name_of(&output));
      identity.add_output(name);
    }
  }

 private:
  /// Writes a constant when it is first named.
  std::string name_of(const Value* value) {
    if (!value) return {};
    std::string& name = names_[value->id];
    if (!name.empty()) return name;
    name = compose({prefix_, value->id});
    if (value->is_constant()) {
      onnx::TensorProto& initializer = *proto_.add_initializer();
      initializer.set_name(name);
      write_tensor(value->read(), initializer);
    }
    return name;
  }

  onnx::NodeProto& add_node(std::string_view op, const std::string& name) {
    onnx::NodeProto& proto = *proto_.add_node();
    proto.set_name(name);
    proto.set_domain(prepared::kDomain);
    proto.set_op_type(std::string(op));
    return proto;
  }

  void write_node(const Node& node) {
    onnx::NodeProto& proto = add_node(node.op->name, node.name);
    for (size_t i = 0; i < node.own_inputs(); ++i) proto.add_input(name_of(node.inputs[i]));
    for (const Value* output : node.outputs) proto.add_output(name_of(output));
    Attributes attributes = node.attributes;
    attributes.set_integer(prepared::kOpsetAttribute, node.opset);
    for (const Attribute& attribute : attributes.all()) {
      if (attribute.kind == Attribute::Kind::other || attributes.find(attribute.name) != &attribute)
        continue;
      write_attribute(attribute, *proto.add_attribute());
    }
    for (const Subgraph& subgraph : node.subgraphs) {
      if (subgraph.graph) write_subgraph(node, subgraph, *proto.add_attribute());
    }
  }

  void write_subgraph(const Node& node, const Subgraph& subgraph, onnx::AttributeProto& proto) {
    proto.set_name(subgraph.name);
    proto.set_type(onnx::AttributeProto::GRAPH);
    const Graph& graph = *subgraph.graph;
    GraphWriter inner(graph, compose({prefix_, "g", subgraphs_++, "_"}), *proto.mutable_g());
    for (size_t i = 0; i < subgraph.captures; ++i) {
      inner.names_[graph.inputs[graph.signature.inputs.size() + i]->id] =
          name_of(node.inputs[subgraph.first_capture + i]);
    }
    inner.write(false);
  }

  const Graph& graph_;
  std::string prefix_;
  onnx::GraphProto& proto_;
  std::vector<std::string> names_;
  size_t subgraphs_ = 0;
};

}  // namespace

std::vector<std::byte> write_prepared_model(const Graph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("twinfer");
  model.add_opset_import()->set_version(kDefaultOpset);
  onnx::OperatorSetIdProto& own = *model.add_opset_import();
  own.set_domain(prepared::kDomain);
  own.set_version(prepared::kVersion);

  size_t marks = 0;
  for (size_t i = 0; i < graph.signature.size(); ++i) {
    const std::string& name = graph.signature[i].name;
    marks = std::max(marks, std::min(name.find_first_not_of('%'), name.size()));
  }
  GraphWriter(graph, std::string(marks + 1, '%'), *model.mutable_graph()).write(true);

  const size_t size = model.ByteSizeLong();
  if (size > INT32_MAX)
    fail(ErrorCode::limit_exceeded, {"a prepared model may take at most 2 GiB"});
  std::vector<std::byte> bytes(size);
  model.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

}  // namespace twinfer::engine
