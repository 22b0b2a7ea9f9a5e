#include "engine/onnx/model_writer.h"

#include "engine/onnx/part_writers.h"
#include "engine/onnx/prepared_format.h"
#include "engine/ops/catalog.h"

namespace twinfer::engine {
namespace {

/// The oldest IR version that has every element type which a graph may hold, and the opset released
/// with it.
constexpr int kIrVersion = 10;
constexpr int kDefaultOpset = 21;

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
    write_attributes(attributes, proto);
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

std::vector<std::byte> write_prepared_model(const Graph& graph, const ModelMetadata& metadata) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("twinfer");
  model.add_opset_import()->set_version(kDefaultOpset);
  onnx::OperatorSetIdProto& own = *model.add_opset_import();
  own.set_domain(prepared::kDomain);
  own.set_version(prepared::kVersion);

  // Libraries keep their alphabets and labels there.
  for (const auto& [key, value] : metadata.properties) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }

  size_t marks = 0;
  for (size_t i = 0; i < graph.signature.size(); ++i) {
    const std::string& name = graph.signature[i].name;
    marks = std::max(marks, std::min(name.find_first_not_of('%'), name.size()));
  }
  GraphWriter(graph, std::string(marks + 1, '%'), *model.mutable_graph()).write(true);

  return serialize(model, "a prepared model");
}

}  // namespace twinfer::engine
